"""From packets, which arrive in order on each topic but in any order across them, to dataclasses.

Each read is a generator that yields the topic it is waiting for, so `yield from` reads like a
blocking call while whoever drives it goes on delivering packets.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Generator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from gnc_core.errors import InputError
from gnc_core.messages import Decision, Frame, Observations, Plan, Readings, State, Step, Truth
from gnc_core.survey import CHANGE, Survey
from gnc_ros import convert, topics
from gnc_ros.sensors import readings_from_messages
from gnc_ros.topics import Topic
from gnc_ros.wire import mission_time_s, unpack

_T = TypeVar("_T")
Waiting = Generator[Topic, None, _T]


class StreamError(RuntimeError):
    """A message that a step needs will not come."""


class Inbox:
    """Queues messages by topic, and joins them by stamp."""

    def __init__(self) -> None:
        self._queues: defaultdict[Topic, deque[Any]] = defaultdict(deque)
        self._in_force: dict[Topic, Any] = {}

    def put(self, topic: Topic, data: bytes) -> None:
        """Deliver a packet."""
        self._queues[topic].append(unpack(topic, data))

    def take(self, topic: Topic, t_s: float | None = None) -> Waiting[Any]:
        """Return the next message, or the one stamped t_s, dropping any before it."""
        queue = self._queues[topic]
        while True:
            while not queue:
                yield topic
            if t_s is None or (found_s := mission_time_s(queue[0])) == t_s:
                return queue.popleft()
            if found_s > t_s:
                raise StreamError(f"{topic.name} skipped {t_s} s and went on to {found_s} s.")
            queue.popleft()

    def state(self, pair: tuple[Topic, Topic], t_s: float | None = None) -> Waiting[State]:
        """Return a state from `topics.TRUTH` or `topics.ESTIMATE`."""
        chaser = yield from self.take(pair[0], t_s)
        target = yield from self.take(pair[1], mission_time_s(chaser))
        return convert.state_from_odometry(chaser, target)

    def estimate(self, t_s: float | None = None) -> Waiting[State]:
        """Return the estimate, with the time of its last fix if it comes from a filter."""
        state = yield from self.state(topics.ESTIMATE, t_s)
        if state.covariance is None:
            return state
        health = convert.read_status((yield from self.take(topics.HEALTH, state.t_s)))[1]
        return replace(state, fix_s=health["fix_stamp_s"])

    def readings(self, t_s: float | None = None) -> Waiting[Readings]:
        """Return what the navigation sensors delivered at a step."""
        status = yield from self.take(topics.SENSOR_STATUS, t_s)
        t_s, came = mission_time_s(status), convert.read_status(status)[1]
        imu = yield from self.take(topics.GYRO, t_s)
        star = (yield from self.take(topics.STAR, t_s)) if came["star"] else None
        fix_s = came["fix_stamp_s"]
        fix = None if fix_s is None else (yield from self.take(topics.FIX, fix_s))
        return readings_from_messages(imu, star, fix)

    def frame(self, t_s: float | None = None) -> Waiting[Frame]:
        """Return a frame."""
        return convert.frame_from_image((yield from self.take(topics.IMAGE, t_s)))

    def observations(self, t_s: float, poi_count: int, seed: int) -> Waiting[Observations]:
        """Return the next answer, which may come from a user's node and so is checked."""
        answer = convert.observations_from_cloud((yield from self.take(topics.OBSERVATIONS)), seed)
        ids, nu = answer.poi_id, answer.nu
        if answer.t_s != t_s:
            fault = "has another stamp. Answer each frame once, with the frame's own stamp"
        elif (unknown := ids[(ids < 0) | (ids >= poi_count)]).size:
            fault = f"has the id {unknown[0]}. Ids go from 0 to {poi_count - 1}, as on /pois"
        elif len(np.unique(ids)) < len(ids):
            fault = "has an id twice. List each POI once"
        elif (improper := nu[~((nu >= 0) & (nu <= 1))]).size:
            fault = f"has a nu of {improper[0]}. It is a probability, from 0 to 1"
        else:
            return answer
        raise InputError(f"The answer on /observations to the frame at {t_s:g} s {fault}.")

    def survey(self, t_s: float) -> Waiting[Survey]:
        """Return what the search of a frame changed of the surface map."""
        changes = convert.cloud_table((yield from self.take(topics.CHANGES, t_s)), CHANGE)
        expected = convert.frame_from_image((yield from self.take(topics.EXPECTED, t_s)))
        return Survey(changes, expected.image)

    def decision(self, t_s: float) -> Waiting[Decision]:
        """Return a decision with its goal and shot."""
        ending, values = convert.read_status((yield from self.take(topics.DECISION, t_s)))
        goal_s, shot_s = values["goal_stamp_s"], values["shot_stamp_s"]
        goal = yield from self._named(topics.GOAL, goal_s, convert.path_from_trajectory)
        shot = yield from self._named(topics.SHOT, shot_s, convert.shot_from_trajectory)
        return Decision(t_s, goal, shot, values["wake_s"], ending, values["note"], values["drift"])

    def plan(self, t_s: float | None = None) -> Waiting[Plan]:
        """Return a plan with its path and slew."""
        message = yield from self.take(topics.PLAN, t_s)
        ending, values = convert.read_status(message)
        path_s, slew_s = values["path_stamp_s"], values["slew_stamp_s"]
        path = yield from self._named(topics.PATH, path_s, convert.path_from_trajectory)
        slew = yield from self._named(topics.SLEW, slew_s, convert.slew_from_trajectory)
        t_s = mission_time_s(message)
        return Plan(
            t_s,
            path,
            slew,
            values["next_s"],
            values["capture"],
            ending,
            values["note"],
            values["drift"],
        )

    def plan_to_follow(self, t_s: float, wall_step_s: float | None) -> Waiting[Plan]:
        """Return the plan for t_s or, given a wall clock's step, the latest that has come."""
        if wall_step_s is None:
            return (yield from self.plan(t_s))
        while self._queues[topics.PLAN] or topics.PLAN not in self._in_force:
            self._in_force[topics.PLAN] = yield from self.plan()
        return replace(self._in_force[topics.PLAN], t_s=t_s, next_s=t_s + wall_step_s)

    def now_s(self) -> float:
        """Return the time of the newest estimate still unread. In lock-step there is none: zero."""
        unread = self._queues[topics.ESTIMATE[0]]
        return mission_time_s(unread[-1]) if unread else 0.0

    def commands(self, t_s: float) -> Waiting[tuple[np.ndarray, np.ndarray]]:
        """Return the commanded force and torque."""
        thrust = yield from self.take(topics.FORCE, t_s)
        return convert.xyz(thrust.wrench.force), (yield from self.torque(topics.TORQUE, t_s))

    def torque(self, topic: Topic, t_s: float) -> Waiting[np.ndarray]:
        """Return the torque of a wrench."""
        return convert.xyz((yield from self.take(topic, t_s)).wrench.torque)

    def step(
        self, previous: Plan | None, seed: int, extra: Collection[Topic] = ()
    ) -> Waiting[Step]:
        """Return the step that follows a plan, or the first, given the mission's extra topics.

        Topics are read in the order of cause and effect, so the one waited for is the one to blame.
        """
        t_s, capture = (previous.next_s, previous.capture) if previous else (0.0, False)
        state = yield from self.state(topics.TRUTH, t_s)
        given = (yield from self.take(topics.ACTUATION, t_s)).wrench
        frame = (yield from self.frame(t_s)) if capture else None
        readings = (yield from self.readings(t_s)) if topics.GYRO in extra else None
        dump_nm = (yield from self.torque(topics.DUMP, t_s)) if topics.DUMP in extra else None
        force_n, torque_nm = convert.xyz(given.force), convert.xyz(given.torque)
        truth = Truth(state, force_n, torque_nm, frame, readings, dump_nm)
        estimate = yield from self.estimate(t_s)
        answer = (yield from self.take(topics.OBSERVATIONS, t_s)) if capture else None
        survey = (yield from self.survey(t_s)) if capture and topics.CHANGES in extra else None
        decision = yield from self.decision(t_s)
        plan = yield from self.plan(t_s)
        observations = answer and replace(
            convert.observations_from_cloud(answer, seed), survey=survey
        )
        commands, unloads = (yield from self.commands(t_s)), topics.DUMP_COMMAND in extra
        dump_nm = (yield from self.torque(topics.DUMP_COMMAND, t_s)) if unloads else None
        return Step(truth, estimate, observations, decision, plan, *commands, dump_nm)

    def _named(
        self, topic: Topic, stamp_s: float | None, read: Callable[[Any], Any]
    ) -> Waiting[Any]:
        if stamp_s is None:
            return None
        if topic not in self._in_force or self._in_force[topic].stamp_s != stamp_s:
            self._in_force[topic] = read((yield from self.take(topic, stamp_s)))
        return self._in_force[topic]
