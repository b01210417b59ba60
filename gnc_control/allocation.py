"""Sharing a body torque among the reaction wheels."""

import numpy as np

from gnc_core.chaser import ChaserSettings
from gnc_core.rotations import dot
from gnc_core.storage.compiled import compiled


class Wheels:
    """A set of wheels that starts at rest."""

    def __init__(self, chaser: ChaserSettings) -> None:
        self._allocation, self.momentum_nms = chaser.allocation, np.zeros(len(chaser.wheel_axes))
        self._inverse_allocation = np.ascontiguousarray(np.linalg.pinv(self._allocation))
        self._limits = chaser.max_wheel_torque_nm, chaser.max_wheel_momentum_nms

    @property
    def body_nms(self) -> np.ndarray:
        """Their momentum in body axes."""
        return self._allocation @ self.momentum_nms

    def turn(self, torque_nm: np.ndarray, dt_s: float) -> np.ndarray:
        """Ask them to hold a body torque for a time, and return the torque that they give."""
        wheels_nm = _wheel_torques_nm(
            torque_nm, self._inverse_allocation, self.momentum_nms, *self._limits, dt_s
        )
        self.momentum_nms = self.momentum_nms - wheels_nm * dt_s
        return self._allocation @ wheels_nm


@compiled()
def _wheel_torques_nm(
    torque_nm: np.ndarray,
    inverse_allocation: np.ndarray,
    momentum_nms: np.ndarray,
    max_torque_nm: float,
    max_momentum_nms: float,
    dt_s: float,
) -> np.ndarray:
    """Return each wheel's torque on the body, the least in squares that gives torque_nm.

    Too large a demand is scaled down, which keeps its direction. A wheel's momentum changes by
    minus its torque, and a wheel gives no more than takes it to its limit within dt_s.
    """
    wheels_nm, peak_nm = np.empty(len(momentum_nms)), max_torque_nm
    for i in range(len(wheels_nm)):
        wheels_nm[i] = dot(inverse_allocation[i], torque_nm)
        peak_nm = max(peak_nm, abs(wheels_nm[i]))
    for i in range(len(wheels_nm)):
        least_nm = (momentum_nms[i] - max_momentum_nms) / dt_s
        most_nm = (momentum_nms[i] + max_momentum_nms) / dt_s
        wheels_nm[i] = min(max(wheels_nm[i] * max_torque_nm / peak_nm, least_nm), most_nm)
    return wheels_nm
