"""From late, noisy and missing poses to the flyer's state now."""

from collections import deque

import numpy as np

from gnc_core.rotations import from_rotvec, multiply
from testbed_bridge.body import Body, yaw_only
from testbed_bridge.settings import TestbedSettings

_BANDWIDTH_RADPS = 10.0
_SETTLING_POSES = 10
_MAX_JUMP_M, _MAX_JUMP_RAD = 0.1, np.radians(30)
_MAX_TILT_RAD = np.radians(20)
_CLOCK_DRIFT, _CLOCK_JUMP_S = 1e-3, 0.1


class Arrivals:
    """Places a sender's stamps on our clock. The two need not agree, and the sender's may jump.

    The quickest delivery so far gives their offset, so jitter and queues add no error.
    """

    def __init__(self) -> None:
        self._stamp_s = self._offset_s = np.inf

    def due_s(self, now_s: float, stamp_s: float) -> float | None:
        """Return when a message would have come at its quickest; None if it is nothing new."""
        if stamp_s == 0:  # ROS's "not set"
            return now_s
        step_s = stamp_s - self._stamp_s
        if -_CLOCK_JUMP_S < step_s <= 0:
            return None
        offset_s = self._offset_s + _CLOCK_DRIFT * step_s if step_s > 0 else np.inf
        self._stamp_s, self._offset_s = stamp_s, min(offset_s, now_s - stamp_s)
        return stamp_s + self._offset_s


class Tracker:
    """A critically damped alpha-beta filter, whose gains follow the gap since the last pose.

    It runs at the times of measurement, and the wrenches sent since then carry it to the present.
    """

    def __init__(self, testbed: TestbedSettings) -> None:
        self._testbed, self._arrivals = testbed, Arrivals()
        self._body = Body.at_rest(np.zeros(3), np.array([0.0, 0, 0, 1]))
        self._measured_s, self._poses, self._defect = -np.inf, 0, ""
        self._wrenches: deque[tuple[float, np.ndarray]] = deque([(-np.inf, np.zeros(6))], 64)

    def sent(self, now_s: float, wrench: np.ndarray) -> None:
        """Take in the wrench that holds from now."""
        self._wrenches.append((now_s, wrench))

    def measure(self, now_s: float, stamp_s: float, r_m: np.ndarray, q_xyzw: np.ndarray) -> None:
        """Take in a pose."""
        testbed, length = self._testbed, np.sqrt(q_xyzw @ q_xyzw)
        if not (np.isfinite(r_m).all() and abs(length - 1) < 0.1):
            self._defect = "the pose is not finite, or its quaternion is not of length one"
            return
        q = q_xyzw / length
        if testbed.planar:
            if np.hypot(q[0], q[1]) > np.sin(_MAX_TILT_RAD / 2):
                self._defect = "the pose is tilted: z must be up, in the room and on the flyer"
                return
            r_m, q = np.array([r_m[0], r_m[1], testbed.mock_up_m[2]]), yaw_only(q)
        if (due_s := self._arrivals.due_s(now_s, stamp_s)) is None:
            return
        measured_s = due_s - testbed.pose_latency_s
        dt_s = measured_s - self._measured_s
        if dt_s > testbed.patience_s:
            self._body, self._poses = Body.at_rest(r_m, q), 0
        elif dt_s <= 0 or not self._correct(self.at(measured_s), dt_s, r_m, q):
            return
        self._measured_s, self._poses, self._defect = measured_s, self._poses + 1, ""

    def objection(self, now_s: float) -> str:
        """Return why the state must not be used now, or nothing."""
        testbed = self._testbed
        stale = now_s - testbed.pose_latency_s - self._measured_s > testbed.pose_timeout_s
        if not self._defect and (stale or self._poses < _SETTLING_POSES):
            return f"no fresh {testbed.pose_type} has come on {testbed.pose_topic}"
        return self._defect

    def at(self, time_s: float) -> Body:
        """Return the estimate at a time near the last pose's."""
        body, from_s, wrench = self._body, self._measured_s, np.zeros(6)
        if not self._poses:
            return body
        for start_s, following in self._wrenches:
            if start_s >= time_s:
                break
            if start_s > from_s:
                body, from_s = body.after(start_s - from_s, wrench, self._testbed), start_s
            wrench = following
        return body.after(time_s - from_s, wrench, self._testbed)

    def _correct(self, body: Body, dt_s: float, r_m: np.ndarray, q: np.ndarray) -> bool:
        """Refuse a pose that leaps, as one does when markers are mistaken for each other."""
        miss_m, miss_rad = r_m - body.r_m, body.turn_to_rad(q)
        if np.abs(miss_m).max() > _MAX_JUMP_M or np.abs(miss_rad).max() > _MAX_JUMP_RAD:
            return False
        fade = np.exp(-_BANDWIDTH_RADPS * dt_s)
        alpha, beta_ps = 1 - fade**2, (1 - fade) ** 2 / dt_s
        self._body = Body(
            body.r_m + alpha * miss_m,
            body.v_mps + beta_ps * miss_m,
            multiply(body.q_room_body_xyzw, from_rotvec(alpha * miss_rad)),
            body.omega_radps + beta_ps * miss_rad,
        )
        return True
