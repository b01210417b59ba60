"""Rest-to-rest slews of least torque (Eq. 8)."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.spatial.transform import Rotation

from gnc_core.chaser import ChaserSettings
from gnc_core.clock import Clock
from gnc_core.errors import SolveError
from gnc_core.messages import Shot, Slew
from gnc_core.qp import QuadraticProgram

_Angle = TypeVar("_Angle", float, np.ndarray)
_SETTLE_STEPS = 1
_MAX_NODES = 40


@dataclass(frozen=True)
class SlewLimits:
    """Bounds on a turn that keep every wheel and body axis within its limits, about any axis."""

    rate_radps: float
    accel_radps2: float
    jerk_radps3: float
    clock: Clock

    @classmethod
    def of(cls, chaser: ChaserSettings, clock: Clock) -> "SlewLimits":
        """Return the limits of a chaser, less a share that is kept for feedback."""
        inertia = np.array(chaser.inertia_kgm2)
        wheel_kgm2 = np.linalg.norm(np.linalg.pinv(chaser.allocation) @ inertia, axis=1).max()
        return cls(
            min(
                0.95 * np.radians(chaser.max_slew_degps),
                0.7 * chaser.max_wheel_momentum_nms / wheel_kgm2,
            ),
            0.7 * chaser.max_wheel_torque_nm / wheel_kgm2,
            chaser.max_torque_rate_nmps / np.linalg.norm(inertia, axis=1).max(),
            clock,
        )

    def duration_s(self, angle_rad: _Angle) -> _Angle:
        """Return a time in which the chaser can turn through an angle and settle."""
        peak_radps = np.minimum(self.rate_radps, np.sqrt(angle_rad * self.accel_radps2))
        peak_radps = np.minimum(peak_radps, np.cbrt(angle_rad**2 * self.jerk_radps3 / 4)) + 1e-12
        accel_radps2 = np.minimum(self.accel_radps2, np.sqrt(peak_radps * self.jerk_radps3))
        ramp_s = peak_radps / accel_radps2 + accel_radps2 / self.jerk_radps3
        turn_s = np.maximum(angle_rad / peak_radps, ramp_s) + ramp_s
        return self.clock.ceil(1.06 * turn_s + (2 + _SETTLE_STEPS) * self.clock.step_s + 1e-3)


class SlewPlanner:
    """Plans along the SLERP between two attitudes, where the dynamics are theta'' = tau / J."""

    def __init__(self, limits: SlewLimits) -> None:
        self._limits = limits
        self._program = lru_cache(maxsize=None)(_program)

    def plan(self, t_s: float, q_eci_chaser: np.ndarray, shot: Shot) -> Slew:
        """Return a slew that starts no sooner than t_s and settles by the shot's time.

        It starts as late as it can, so that the wait before it is idle. Raises SolveError if the
        limits leave too little time.
        """
        limits, clock = self._limits, self._limits.clock
        R_eci_start = Rotation.from_quat(q_eci_chaser)
        turn_rad = (R_eci_start.inv() * Rotation.from_quat(shot.q_eci_chaser_xyzw)).as_rotvec()
        angle_rad = float(np.linalg.norm(turn_rad)) + 1e-9
        start_s = max(t_s, shot.t_s - limits.duration_s(angle_rad))
        steps = round((shot.t_s - start_s) / clock.step_s) - _SETTLE_STEPS
        if steps < 3:
            raise SolveError("The shot leaves no time to slew.")
        nodes, span_s = min(steps, _MAX_NODES), steps * clock.step_s
        # With the angle and the span as units, only the bounds change from one slew to the next.
        bounds = np.array([limits.rate_radps, limits.accel_radps2, limits.jerk_radps3])
        bounds *= span_s * (span_s / nodes) ** np.arange(3) / angle_rad
        upper = np.r_[1, np.minimum(bounds, 1e4).repeat([nodes - 2, nodes - 1, nodes])]
        weights = self._program(nodes).solve(np.zeros(nodes - 2), np.r_[1, -upper[1:]], upper)
        spline = BSpline(np.arange(-2, nodes + 3), np.r_[0, 0, weights, 0, 0], 2)
        rate = spline(np.linspace(0, nodes, steps + 1))
        share = np.r_[0, np.cumsum(rate[1:] + rate[:-1]) / (2 * steps)]
        return Slew(
            shot.stamp_s,
            clock.nearest(start_s + clock.step_s * np.arange(steps + 1)),
            (R_eci_start * Rotation.from_rotvec(np.outer(share / share[-1], turn_rad))).as_quat(),
            np.outer(rate / share[-1], turn_rad / span_s),
        )


def _program(nodes: int) -> QuadraticProgram:
    """Minimise the sum of squared torques, the rate being a quadratic B-spline from rest to rest.

    The rows give the whole angle, then the coefficients of the rate, the torque and the torque's
    rate. A spline stays within its coefficients, so the limits hold between the nodes too.
    """

    def differences(count: int) -> sparse.spmatrix:
        return sparse.eye(count + 1, count) - sparse.eye(count + 1, count, -1)

    torque = differences(nodes - 2)
    angle = sparse.csr_matrix(np.full((1, nodes - 2), 1 / nodes))
    rows = sparse.vstack([angle, sparse.eye(nodes - 2), torque, differences(nodes - 1) @ torque])
    return QuadraticProgram(torque.T @ torque, rows)
