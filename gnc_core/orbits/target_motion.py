"""How the target turns: held by its own control system, or tumbling freely."""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat, model_validator
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from gnc_core.rigid_body import attitude_rates
from gnc_core.rotations import unit
from gnc_core.settings import Settings, Vector3

MAX_RATE_DEGPS = 3.0


class TargetMotionSettings(Settings):
    """The target's attitude."""

    mode: Literal["hill", "inertial", "sun", "tumble"] = "hill"
    """Fixed in the Hill frame, fixed in inertial space, Sun-pointing, or tumbling freely."""
    rpy_deg: Vector3 | None = None
    """Roll, pitch and yaw of the target from the Hill frame, at the start. For `sun` they are
    from a frame whose x axis points at the Sun and whose z axis is toward the orbit normal.
    Default: 45, 15 and -30, which lets the Sun reach most of a target; zero for `sun`."""
    rate_degps: Vector3 | None = None
    """Body rate at the start of a tumble, at most 3 in all. Default: 1 about a skew axis."""
    inertia_ratios: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = Field((1.0, 0.7, 1.3))
    """Principal moments of inertia about the target's x, y and z, in any one unit."""

    @model_validator(mode="after")
    def _possible(self) -> "TargetMotionSettings":
        if self.rate_degps is not None and self.mode != "tumble":
            raise ValueError("rate_degps is for a tumbling target; also set mode to tumble")
        if np.linalg.norm(self.tumble_radps) > np.radians(MAX_RATE_DEGPS):
            raise ValueError(f"rate_degps must have a length of at most {MAX_RATE_DEGPS}")
        if 2 * max(self.inertia_ratios) > sum(self.inertia_ratios):
            raise ValueError("none of inertia_ratios may exceed the sum of the other two")
        return self

    def resolved(self) -> "TargetMotionSettings":
        """Return these settings with the defaults filled in."""
        return self.with_defaults(
            rpy_deg=(0.0, 0.0, 0.0) if self.mode == "sun" else (45.0, 15.0, -30.0),
            rate_degps=(0.48, 0.6, 0.64) if self.mode == "tumble" else None,
        )

    @property
    def tumble_radps(self) -> np.ndarray:
        """The body rate at the start of a tumble; zero in the other modes."""
        return np.radians(self.resolved().rate_degps or (0.0, 0.0, 0.0))


def target_attitude(
    motion: TargetMotionSettings, t_s: np.ndarray, R_eci_hill: Rotation, sun_eci: np.ndarray
) -> Rotation:
    """Return R_eci_target at each time, given the Hill frame and the direction of the Sun."""
    tilt = Rotation.from_euler("xyz", motion.resolved().rpy_deg, degrees=True)
    if motion.mode == "hill":
        return R_eci_hill * tilt
    if motion.mode == "sun":
        normal, radial = R_eci_hill[0].apply([[0, 0, 1], [1, 0, 0]])
        up = normal if abs(normal @ sun_eci[0]) < 0.95 else radial
        y = unit(np.cross(up, sun_eci))
        return Rotation.from_matrix(np.stack([sun_eci, y, np.cross(sun_eci, y)], axis=2)) * tilt
    inertia, none = np.diag(motion.inertia_ratios), np.zeros(3)
    inverse_inertia = np.linalg.inv(inertia)

    def rates(_t_s: float, y: np.ndarray) -> np.ndarray:
        return np.concatenate(attitude_rates(y[:4], y[4:], inertia, inverse_inertia, none, none))

    start = np.r_[(R_eci_hill[0] * tilt).as_quat(), motion.tumble_radps]
    tumble = solve_ivp(rates, (0, t_s[-1]), start, "DOP853", t_s, rtol=1e-10, atol=1e-12)
    return Rotation.from_quat(tumble.y[:4].T)
