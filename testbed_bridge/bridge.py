"""The bridge component: it paces the mission by the room's clock, and keeps the flyer safe."""

from collections import deque
from dataclasses import replace
from enum import Enum

import numpy as np

from gnc_core.clock import Clock
from gnc_core.messages import Truth
from testbed_bridge.actuators import Actuation, Actuators
from testbed_bridge.body import Body
from testbed_bridge.fence import Fence
from testbed_bridge.scaling import Scaling
from testbed_bridge.tracker import Tracker

_STAGING_MPS, _STAGING_RADPS = 0.08, 0.4
_STAGED_M, _STAGED_RAD = 0.01, np.radians(2)
_STILL_MPS, _STILL_RADPS = 0.003, np.radians(1.5)
_POSE_GAIN_PS, _RATE_GAIN_PS = 0.8, 2.5
_STAGING_S = 120.0
BRAKING_S = 10.0
"""The longest that the bridge tries to stop the flyer."""


class Phase(Enum):
    """Only while staging, flying or braking is anything but zeros sent."""

    OFF = "off"
    STAGING = "staging"
    FLYING = "flying"
    BRAKING = "braking"
    STOPPED = "stopped"


class Bridge:
    """Each `now_s` is on one steady clock in the room, and each `t_s` is a mission time.

    In each control step it gives a state, and half a step later sends the latest commands.
    """

    def __init__(self, scaling: Scaling, fence: Fence, clock: Clock, start: Body) -> None:
        self.scaling, self._fence, self._clock, self.start = scaling, fence, clock, start
        self._testbed = testbed = scaling.testbed
        self.tracker, self._actuators = Tracker(testbed), Actuators(testbed)
        self.step_s = clock.step_s / testbed.time_scale
        self.phase, self.fault = Phase.OFF, ""
        self.started_s = np.inf
        """When the mission's time was zero."""
        self._t_s, self._plan_due_s = 0.0, 0.0
        self._commands = {"thrust": np.zeros(3), "attitude": np.zeros(3)}
        self._answered_s = dict.fromkeys(self._commands, -np.inf)
        self._asked: deque[tuple[float, float]] = deque()
        self._updated_s = self._seen_s = self._phase_s = self._send_s = -np.inf
        self._blind = False

    def first(self) -> Truth:
        """Return the start that the flyer will be brought to, so the graph can warm up on it."""
        state = replace(self.scaling.to_orbit(0.0, self.start), omega_chaser_radps=np.zeros(3))
        self._actuators.give(self.scaling.wrench(0.0, self.start, *self._commands.values()))
        self._actuators.off()  # That loaded the compiled code, which must not happen in flight.
        return Truth(state, np.zeros(3), np.zeros(3), None)

    def mission_s(self, now_s: float) -> float:
        """Return the mission time; it is negative until the mission starts."""
        return (now_s - self.started_s) * self._testbed.time_scale

    def room_s(self, t_s: float) -> float:
        """Return when a mission time falls."""
        return self.started_s + t_s / self._testbed.time_scale

    def hindrance(self, now_s: float) -> str:
        """Return why actuation cannot be enabled, or nothing."""
        if self.phase is not Phase.OFF:
            return f"the bridge is already {self.phase.value}"
        if min(self._answered_s.values()) < 0:
            return "the flight nodes are still starting"
        if objection := self.tracker.objection(now_s):
            return objection
        body = self.tracker.at(now_s)
        if near := self._fence.objection(body) or self._fence.obstacle(body.r_m, self.start.r_m):
            place = self.start.r_m.round(2).tolist()
            return f"the way to the start at {place} is too near {near}. Move the flyer"
        return ""

    def enable(self, now_s: float) -> str:
        """Start to bring the flyer to the mission's start, or return why not."""
        if not (hindrance := self.hindrance(now_s)):
            self._updated_s = now_s
            self._enter(Phase.STAGING, now_s)
        return hindrance

    def disable(self, now_s: float) -> None:
        """Send zeros from now on. A mission that has started cannot go on."""
        if self.phase is Phase.FLYING:
            self.fault = "Actuation was disabled in flight."
        early = self.phase in (Phase.OFF, Phase.STAGING)
        self._enter(Phase.OFF if early else Phase.STOPPED, now_s)
        self._send_s = -np.inf

    def stop(self, now_s: float, fault: str = "") -> None:
        """End the mission, and bring the flyer to rest if actuation is on."""
        if self.phase not in (Phase.BRAKING, Phase.STOPPED):
            self.fault = fault
            self._enter(Phase.STOPPED if self.phase is Phase.OFF else Phase.BRAKING, now_s)

    def command(self, now_s: float, controller: str, t_s: float, value: np.ndarray) -> None:
        """Take in the force of the `thrust` controller or the torque of the `attitude` one."""
        if np.isfinite(value).all():
            self._commands[controller], self._answered_s[controller] = value, t_s
        else:
            self.stop(now_s, f"The {controller} controller's command is not finite.")

    def plan(self, now_s: float, next_s: float, ending: str) -> None:
        """Take in that a plan has come."""
        self._plan_due_s = next_s
        if ending:
            self.stop(now_s)

    def update(self, now_s: float) -> tuple[list[Truth], Actuation | None]:
        """Return the states and the actuation that are due. Call it many times a step."""
        gap_s, self._updated_s = now_s - self._updated_s, now_s
        if self.phase is not Phase.OFF and not 0 <= gap_s <= self._testbed.patience_s:
            self.stop(now_s, f"The bridge's clock jumped, or it was held up, by {gap_s:.1f} s.")
            self._send_s, self._seen_s, self._phase_s = -np.inf, now_s, now_s
            self.tracker = Tracker(self._testbed)
        blindness = self.tracker.objection(now_s)
        self._seen_s = self._seen_s if blindness else now_s
        went_blind, self._blind = bool(blindness) and not self._blind, bool(blindness)
        truths = self._truths(now_s)
        if now_s < self._send_s and not went_blind:
            return truths, None
        if now_s >= self._send_s:
            on_time = now_s < self._send_s + self.step_s
            self._send_s = (self._send_s if on_time else now_s) + self.step_s
        body = self.tracker.at(now_s)
        self._watch(now_s, body, blindness)
        if blindness or self.phase in (Phase.OFF, Phase.STOPPED):
            actuation = self._actuators.off()
        else:
            actuation = self._actuators.give(self._wanted(now_s, body))
        self.tracker.sent(now_s, actuation.wrench)
        return truths, actuation

    def _enter(self, phase: Phase, now_s: float) -> None:
        self.phase, self._phase_s = phase, now_s

    def _truths(self, now_s: float) -> list[Truth]:
        """No step is left out, as a node may be waiting for any of them."""
        truths = []
        while self.phase is Phase.FLYING:
            t_s = self._clock.nearest(self._t_s + self._clock.step_s)
            if self.room_s(t_s) > now_s:
                break
            state = self.scaling.to_orbit(t_s, self.tracker.at(self.room_s(t_s)))
            truths.append(Truth(state, self._commands["thrust"], self._commands["attitude"], None))
            self._t_s = t_s
            self._asked.append((t_s, now_s))
        return truths

    def _watch(self, now_s: float, body: Body, blindness: str) -> None:
        """Make the changes of phase that are due."""
        if self.phase in (Phase.OFF, Phase.STOPPED):
            return
        if blindness and now_s - self._seen_s > self._testbed.patience_s:
            self.stop(now_s, f"Motion capture was lost: {blindness}.")
        elif not blindness and (near := self._fence.objection(body)):
            self.stop(now_s, f"The flyer came within its stopping distance of {near}.")
        elif self.phase is Phase.FLYING and (lateness := self._lateness(now_s)):
            self.stop(now_s, lateness)
        spent_s = now_s - self._phase_s
        still = not blindness and _within(body.v_mps, _STILL_MPS, body.omega_radps, _STILL_RADPS)
        if self.phase is Phase.STAGING:
            turn_rad = body.turn_to_rad(self.start.q_room_body_xyzw)
            if still and _within(body.r_m - self.start.r_m, _STAGED_M, turn_rad, _STAGED_RAD):
                self.started_s = now_s - self.step_s / 2
                self._enter(Phase.FLYING, now_s)
            elif spent_s > _STAGING_S:
                self.stop(now_s, "The flyer did not settle at the start. Check its air and axes.")
        elif self.phase is Phase.BRAKING and (still or spent_s > BRAKING_S):
            if not still:
                self.fault = f"{self.fault} The flyer may still be moving.".strip()
            self._enter(Phase.STOPPED, now_s)

    def _lateness(self, now_s: float) -> str:
        slowest = min(self._answered_s, key=self._answered_s.__getitem__)
        while self._asked and self._asked[0][0] <= self._answered_s[slowest]:
            self._asked.popleft()
        if self._asked and now_s - self._asked[0][1] > self._testbed.command_timeout_s:
            return f"The {slowest} controller did not answer within 'testbed.command_timeout_s'."
        if now_s - self.room_s(self._plan_due_s) > self._testbed.planner_timeout_s:
            return "No plan came within 'testbed.planner_timeout_s'."
        return ""

    def _wanted(self, now_s: float, body: Body) -> np.ndarray:
        if self.phase is Phase.FLYING:
            t_s = self.mission_s(now_s)
            return self.scaling.wrench(t_s, body, *self._commands.values())
        v_mps, omega_radps = np.zeros(3), np.zeros(3)
        if self.phase is Phase.STAGING:
            v_mps = _closing(self.start.r_m - body.r_m, _STAGING_MPS)
            omega_radps = _closing(body.turn_to_rad(self.start.q_room_body_xyzw), _STAGING_RADPS)
        return body.wrench_for(
            _RATE_GAIN_PS * (v_mps - body.v_mps),
            _RATE_GAIN_PS * (omega_radps - body.omega_radps),
            self._testbed,
        )


def _closing(error: np.ndarray, fastest: float) -> np.ndarray:
    return error / max(1 / _POSE_GAIN_PS, float(np.linalg.norm(error)) / fastest)


def _within(linear: np.ndarray, most: float, angular: np.ndarray, most_angular: float) -> bool:
    return bool(np.linalg.norm(linear) < most and np.linalg.norm(angular) < most_angular)
