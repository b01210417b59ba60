"""The true thrusters, with their errors."""

import numpy as np

from gnc_core.chance import generator
from gnc_core.chaser import THRUST_SCATTER, ChaserSettings


class Thrusters:
    """Two thrusters on each body axis, meant to push through the centre of mass."""

    def __init__(self, chaser: ChaserSettings, seed: int) -> None:
        self._chaser, self._rng = chaser, generator(seed, "thrusters")
        self._sizes = chaser.thrust_errors
        self._error = self._rng.normal(0, self._sizes)

    def fire(self, force_n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the force and the torque that come of asking for a force."""
        if not force_n.any():
            return force_n, np.zeros(3)
        error = self._error + self._rng.normal(0, THRUST_SCATTER * self._sizes)
        pushes_n = (np.eye(3) + error) * force_n
        places_m = -self._chaser.radius_m * np.diag(np.sign(force_n))
        return pushes_n.sum(axis=1), np.cross(places_m, pushes_n.T).sum(axis=0)
