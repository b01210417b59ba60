"""From what a component says to the packets that carry it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gnc_core.camera import Pinhole
from gnc_core.messages import (
    Decision,
    Frame,
    Observations,
    Path,
    Plan,
    Shot,
    Slew,
    State,
    Step,
    Truth,
)
from gnc_core.survey import CHANGE
from gnc_ros import convert, topics
from gnc_ros.sensors import packets_from_readings
from gnc_ros.topics import Topic
from gnc_ros.wire import Packet, pack


class Outbox:
    """Sends a goal, shot, path or slew once; each step's message then names it by its stamp."""

    def __init__(self) -> None:
        self._sent_s: dict[Topic, float] = {}
        self._state: State | None = None
        self._state_data: list[bytes] = []

    def truth(self, truth: Truth, pinhole: Pinhole) -> list[Packet]:
        """Return the true state, what the actuators gave, and any frame."""
        t_s, force_n, torque_nm = truth.state.t_s, truth.force_chaser_n, truth.torque_chaser_nm
        packets = self._odometry(topics.TRUTH, truth.state)
        given = convert.wrench(t_s, force_n.tolist(), torque_nm.tolist())
        packets.append(pack(topics.ACTUATION, given))
        if truth.dump_chaser_nm is not None:
            dump = convert.wrench(t_s, torque_nm=truth.dump_chaser_nm.tolist())
            packets.append(pack(topics.DUMP, dump))
        if truth.readings is not None:
            packets += packets_from_readings(truth.readings)
        if truth.frame is not None:
            packets.append(pack(topics.CAMERA_INFO, convert.camera_info(t_s, pinhole)))
            packets.append(pack(topics.IMAGE, convert.image_from_frame(truth.frame)))
        return packets

    def estimate(self, state: State) -> list[Packet]:
        """Return the estimated state."""
        packets = self._odometry(topics.ESTIMATE, state)
        if state.covariance is not None:
            health = convert.status(state.t_s, "navigation", "", fix_stamp_s=state.fix_s)
            packets.append(pack(topics.HEALTH, health))
        return packets

    def observations(self, observations: Observations) -> list[Packet]:
        """Return the answer to a frame, after any survey."""
        t_s, survey, packets = observations.t_s, observations.survey, []
        if survey:
            changes = {name: survey.changes[name] for name in CHANGE.names or ()}
            packets.append(pack(topics.CHANGES, convert.cloud(t_s, "target", **changes)))
            expected = convert.image_from_frame(Frame(t_s, survey.expected))
            packets.append(pack(topics.EXPECTED, expected))
        return [*packets, pack(topics.OBSERVATIONS, convert.cloud_from_observations(observations))]

    def decision(self, decision: Decision) -> list[Packet]:
        """Return a decision, after its goal and shot if they are new."""
        goal, shot = decision.goal, decision.shot
        status = convert.status(
            decision.t_s,
            "decision",
            decision.ending,
            goal_stamp_s=goal.stamp_s if goal else None,
            shot_stamp_s=shot.stamp_s if shot else None,
            wake_s=decision.wake_s,
            note=decision.note,
            drift=decision.drift,
        )
        return [
            *self._if_new(topics.GOAL, goal, convert.trajectory_from_path),
            *self._if_new(topics.SHOT, shot, convert.trajectory_from_shot),
            pack(topics.DECISION, status),
        ]

    def plan(self, plan: Plan) -> list[Packet]:
        """Return a plan, after its path and slew if they are new."""
        status = convert.status(
            plan.t_s,
            "plan",
            plan.ending,
            path_stamp_s=plan.path.stamp_s,
            slew_stamp_s=plan.slew.stamp_s,
            next_s=plan.next_s,
            capture=bool(plan.capture),
            note=plan.note,
            drift=plan.drift,
        )
        return [
            *self._if_new(topics.PATH, plan.path, convert.trajectory_from_path),
            *self._if_new(topics.SLEW, plan.slew, convert.trajectory_from_slew),
            pack(topics.PLAN, status),
        ]

    def force(self, t_s: float, force_n: np.ndarray) -> list[Packet]:
        """Return a force command."""
        return [pack(topics.FORCE, convert.wrench(t_s, force_n=force_n.tolist()))]

    def torque(self, t_s: float, torque_nm: np.ndarray, dump_nm: np.ndarray | None) -> list[Packet]:
        """Return a torque command, and any part of it that the thrusters are to give."""
        parts = (topics.TORQUE, torque_nm), (topics.DUMP_COMMAND, dump_nm)
        return [
            pack(topic, convert.wrench(t_s, torque_nm=part.tolist()))
            for topic, part in parts
            if part is not None
        ]

    def step(self, step: Step, pinhole: Pinhole) -> list[Packet]:
        """Return all that the graph publishes in one step."""
        return [
            *self.truth(step.truth, pinhole),
            *self.estimate(step.estimate),
            *(self.observations(step.observations) if step.observations else ()),
            *self.decision(step.decision),
            *self.plan(step.plan),
            *self.force(step.plan.t_s, step.force_command_n),
            *self.torque(step.plan.t_s, step.torque_command_nm, step.dump_command_nm),
        ]

    def _odometry(self, pair: tuple[Topic, Topic], state: State) -> list[Packet]:
        if state is not self._state:  # A perfect estimate is the truth itself: serialise it once.
            packets = map(pack, pair, convert.odometry_from_state(state))
            self._state, self._state_data = state, [data for _, data in packets]
        return list(zip(pair, self._state_data, strict=True))

    def _if_new(
        self, topic: Topic, value: Path | Shot | Slew | None, to_message: Callable[[Any], Any]
    ) -> list[Packet]:
        if value is None or self._sent_s.get(topic) == value.stamp_s:
            return []
        self._sent_s[topic] = value.stamp_s
        return [pack(topic, to_message(value))]
