"""Whether PX4's odometry rests on motion capture. It has not run on hardware."""

import math
from typing import Any

import numpy as np

ODOMETRY = "fmu/out/vehicle_odometry"
FLAGS = "fmu/out/estimator_status_flags"
CAPTURE = "fmu/in/vehicle_visual_odometry"

_ODOMETRY_LIFE_S = 1.0
_FLAGS_LIFE_S = 3.0  # They come once a second, and best effort.
_CAPTURE_LIFE_S = 0.1
_RESET_S = 0.5  # Longer than the bridge's default timeout, so that it coasts through the jump.


class PoseGate:
    """PX4 sends odometry whether or not it is being measured. This tells which.

    Each `now_s` is on one steady clock. The variance takes seconds to grow, and the flags can be
    a second late. Neither shows a relay that repeats its last pose with new stamps, as ATMOS's
    does. So the gate also watches what PX4 is fed, where noise makes every live pose differ.
    """

    def __init__(self, max_std_m: float, max_std_rad: float, watch_capture: bool) -> None:
        self._max_std_m, self._max_std_rad = max_std_m, max_std_rad
        self._watch_capture = watch_capture
        self._odometry: Any = None
        self._flags: Any = None
        self._captured: np.ndarray | None = None
        self._odometry_s = self._flags_s = self._captured_s = self._reset_s = -math.inf

    def odometry(self, now_s: float, message: Any) -> None:
        """Take in the estimator's VehicleOdometry."""
        if self._odometry and message.reset_counter != self._odometry.reset_counter:
            self._reset_s = now_s
        self._odometry, self._odometry_s = message, now_s

    def flags(self, now_s: float, message: Any) -> None:
        """Take in its EstimatorStatusFlags."""
        self._flags, self._flags_s = message, now_s

    def capture(self, now_s: float, message: Any) -> None:
        """Take in a VehicleOdometry that motion capture sent to PX4."""
        pose = np.r_[message.position, message.q]
        if np.isfinite(pose).all():
            if self._captured is not None and (pose != self._captured).any():
                self._captured_s = now_s
            self._captured = pose

    def objection(self, now_s: float) -> str:
        """Return why the latest odometry must not be used, or nothing."""
        odometry, flags = self._odometry, self._flags
        for topic, age_s, life_s in (
            (ODOMETRY, now_s - self._odometry_s, _ODOMETRY_LIFE_S),
            (FLAGS, now_s - self._flags_s, _FLAGS_LIFE_S),
        ):
            if age_s > life_s:
                return f"nothing comes on {topic}. Check the namespace, the agent and px4_msgs"
        if self._watch_capture and now_s - self._captured_s > _CAPTURE_LIFE_S:
            return (
                f"no new pose comes on {CAPTURE}. Check motion capture or, if it reaches PX4 "
                "another way, set watch_capture:=false"
            )
        if flags.cs_inertial_dead_reckoning:
            return "PX4 is dead reckoning. Check motion capture"
        if not (flags.cs_ev_pos and flags.cs_ev_yaw):
            return "PX4 is not fusing motion capture's position and yaw. Check it, and EKF2_EV_CTRL"
        for variance, most, what, setting in (
            (odometry.position_variance, self._max_std_m, "position", "max_std_m"),
            (odometry.orientation_variance, self._max_std_rad, "attitude", "max_std_deg"),
        ):
            if not np.max(variance) <= most**2:
                return f"PX4's {what} is less certain than {setting}. Check motion capture"
        if now_s - self._reset_s < _RESET_S:
            return "PX4's estimator has just been reset"
        return ""
