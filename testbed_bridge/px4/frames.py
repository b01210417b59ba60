"""Between ROS's axes (ENU room, FLU body) and PX4's (NED, FRD). It has not run on hardware."""

import numpy as np

_FLIP = np.array([1.0, -1.0, -1.0])
_NED = 1  # VehicleOdometry.POSE_FRAME_NED


def setpoint_frd(vector_flu: np.ndarray, full_scale: np.ndarray | float) -> list[float]:
    """Return a body force or torque as PX4's normalised setpoint; zeros if it is not finite.

    An axis whose full scale is zero has no valves, and gets zero.
    """
    if not np.isfinite(vector_flu).all():
        return [0.0, 0.0, 0.0]
    shares = vector_flu * _FLIP / np.where(np.greater(full_scale, 0), full_scale, np.inf)
    return (shares / max(1.0, np.abs(shares).max())).tolist()


def pose_enu(
    pose_frame: int, r_ned_m: np.ndarray, q_ned_frd_wxyz: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a VehicleOdometry's position and scalar-last attitude; NaN unless it is in NED."""
    north, east, down = r_ned_m if pose_frame == _NED else np.full(3, np.nan)
    w, x, y, z = q_ned_frd_wxyz
    return np.array([east, north, -down]), np.array([x + y, x - y, w - z, w + z]) / np.sqrt(2)
