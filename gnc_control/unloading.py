"""Unloading the reaction wheels with thruster couples."""

import numpy as np

from gnc_control.allocation import Wheels
from gnc_core.chaser import ChaserSettings
from gnc_core.messages import State

_DUMP_S = 20.0
"""Unloading takes this long, or longer if the actuators are too weak."""
_WHEEL_SHARE = 0.1
"""The share of a wheel's torque that unloading may take."""


class Unloader:
    """Counts the wheels' momentum from the torques that it has asked of them."""

    def __init__(self, chaser: ChaserSettings) -> None:
        self._wheels, self._inertia_kgm2 = Wheels(chaser), np.array(chaser.inertia_kgm2)
        self._limit_nms, self._dumping = chaser.dump_at_nms, False
        self._most_nm = min(
            chaser.dump_at_nms / _DUMP_S,
            _WHEEL_SHARE * chaser.max_wheel_torque_nm,
            chaser.max_thrust_n * chaser.radius_m,
        )

    def step(self, state: State, dt_s: float, torque_nm: np.ndarray) -> np.ndarray:
        """Return the part of a body torque that the thrusters should give for the next dt_s."""
        couple_nm = np.zeros(3)
        stored_nms = self._inertia_kgm2 @ state.omega_chaser_radps + self._wheels.body_nms
        size_nms = float(np.linalg.norm(stored_nms))
        # Stopping halfway leaves room for later errors to cancel what is there at no cost.
        self._dumping = size_nms > (0.51 if self._dumping else 1) * self._limit_nms
        if self._dumping:
            excess_nms = size_nms - self._limit_nms / 2
            couple_nm = -stored_nms / size_nms * min(self._most_nm, excess_nms / dt_s)
        self._wheels.turn(torque_nm - couple_nm, dt_s)
        return couple_nm
