"""The simulator component: commands in, truth out."""

import numpy as np

from gnc_core.messages import Truth
from orbit_sim.imager import Imager
from orbit_sim.vehicle import Vehicle


class Simulator:
    """The vehicle and its camera."""

    def __init__(self, vehicle: Vehicle, imager: Imager) -> None:
        self.vehicle, self.imager = vehicle, imager

    def first(self) -> Truth:
        """Return the truth before any command."""
        return Truth(self.vehicle.state, np.zeros(3), np.zeros(3), None)

    def step(
        self, force_n: np.ndarray, torque_nm: np.ndarray, next_s: float, capture: bool
    ) -> Truth:
        """Hold the commands until next_s, and take a frame then if asked."""
        force_n, torque_nm = self.vehicle.advance(force_n, torque_nm, next_s)
        state = self.vehicle.state
        return Truth(state, force_n, torque_nm, self.imager.frame(state) if capture else None)
