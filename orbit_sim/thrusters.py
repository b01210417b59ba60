"""The true thrusters: their errors, and the couples that unload the wheels."""

import numpy as np

from gnc_core.chance import generator
from gnc_core.chaser import THRUST_SCATTER, ChaserSettings

_DUMP_S = 20.0
"""Unloading takes this long, or longer if the actuators are too weak."""
_WHEEL_SHARE = 0.1
"""The share of a wheel's torque that unloading may take."""


class Thrusters:
    """Two thrusters on each body axis, meant to push through the centre of mass."""

    def __init__(self, chaser: ChaserSettings, seed: int) -> None:
        self._chaser, self._rng = chaser, generator(seed, "thrusters")
        self._sizes = chaser.thrust_errors
        self._error = self._rng.normal(0, self._sizes)
        self._dump_nm = min(
            chaser.dump_at_nms / _DUMP_S,
            _WHEEL_SHARE * chaser.max_wheel_torque_nm,
            chaser.max_thrust_n * chaser.radius_m,
        )
        self._dumping = False

    def fire(self, force_n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the force and the torque that come of asking for a force."""
        if not force_n.any():
            return force_n, np.zeros(3)
        error = self._error + self._rng.normal(0, THRUST_SCATTER * self._sizes)
        pushes_n = (np.eye(3) + error) * force_n
        places_m = -self._chaser.radius_m * np.diag(np.sign(force_n))
        return pushes_n.sum(axis=1), np.cross(places_m, pushes_n.T).sum(axis=0)

    def dump(self, momentum_nms: np.ndarray, dt_s: float) -> np.ndarray:
        """Return the couple that sheds the chaser's momentum, from when that passes its limit."""
        size_nms, limit_nms = float(np.linalg.norm(momentum_nms)), self._chaser.dump_at_nms
        # Stopping halfway leaves room for later errors to cancel what is there at no cost.
        self._dumping = size_nms > (0.51 if self._dumping else 1) * limit_nms
        if not self._dumping:
            return np.zeros(3)
        return -momentum_nms / size_nms * min(self._dump_nm, (size_nms - limit_nms / 2) / dt_s)
