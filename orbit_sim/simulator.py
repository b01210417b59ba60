"""The simulator component: commands in, truth out."""

import numpy as np

from gnc_core.messages import Truth
from orbit_sim.imager import Imager
from orbit_sim.sensors import Sensors
from orbit_sim.vehicle import Vehicle


class Simulator:
    """The vehicle, its camera and any navigation sensors."""

    def __init__(self, vehicle: Vehicle, imager: Imager, sensors: Sensors | None = None) -> None:
        self.vehicle, self.imager, self._sensors = vehicle, imager, sensors

    def first(self) -> Truth:
        """Return the truth before any command."""
        return self._truth(np.zeros(3), np.zeros(3), False)

    def step(
        self,
        force_n: np.ndarray,
        torque_nm: np.ndarray,
        next_s: float,
        capture: bool,
        dump_nm: np.ndarray | None = None,
    ) -> Truth:
        """Hold the commands until next_s, and take a frame then if asked."""
        return self._truth(*self.vehicle.advance(force_n, torque_nm, next_s, dump_nm), capture)

    def _truth(self, force_n: np.ndarray, torque_nm: np.ndarray, capture: bool) -> Truth:
        state = self.vehicle.state
        frame = self.imager.frame(state) if capture else None
        readings = self._sensors.read(state) if self._sensors else None
        return Truth(state, force_n, torque_nm, frame, readings, self.vehicle.dump_nm)
