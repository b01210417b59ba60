"""The true chaser, with its actuators' limits and errors."""

import numpy as np

from gnc_control.allocation import Wheels
from gnc_core.chance import generator
from gnc_core.chaser import ChaserSettings
from gnc_core.messages import State
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.rotations import cross, multiply, rotate
from orbit_sim import dynamics
from orbit_sim.thrusters import Thrusters


class Vehicle:
    """Integrates the chaser beside the target."""

    def __init__(
        self,
        chaser: ChaserSettings,
        ephemeris: Ephemeris,
        seed: int,
        state_hill: np.ndarray,
        q_hill_chaser_xyzw: np.ndarray,
        t_s: float = 0.0,
        drag_scale: float | None = None,
    ) -> None:
        self.t_s, self._chaser, self._ephemeris = t_s, chaser, ephemeris
        self._inertia = np.array(chaser.inertia_kgm2, dtype=float)
        self._inverse_inertia = np.linalg.inv(self._inertia)
        self.wheels = Wheels(chaser)
        self._thrusters = Thrusters(chaser, seed) if chaser.thrust_errors.any() else None
        self.dump_nm = np.zeros(3) if self._thrusters else None
        """The couple that unloaded the wheels in the last step; None with perfect thrusters."""

        signs = generator(seed, "disturbance").choice([-1, 1], 2)
        drag, solar = 1 + ephemeris.environment.model_error * signs
        drag = drag if drag_scale is None else drag_scale
        push = drag * ephemeris.drag_eci_mps2.values + solar * ephemeris.solar_eci_mps2.values
        self._world = np.c_[ephemeris.r_eci_m.values, push]

        q_eci_hill, r_m = ephemeris.q_eci_hill(t_s), state_hill[:3]
        v_mps = state_hill[3:] + cross(ephemeris.omega_hill_radps(t_s), r_m)
        self._y = np.zeros(16)
        self._y[dynamics.R], self._y[dynamics.V] = (
            rotate(q_eci_hill, r_m),
            rotate(q_eci_hill, v_mps),
        )
        self._y[dynamics.Q] = multiply(q_eci_hill, q_hill_chaser_xyzw)

    @property
    def state(self) -> State:
        """The true state now."""
        ephemeris, t_s = self._ephemeris, self.t_s
        return State(
            t_s,
            *dynamics.in_hill(self._y, ephemeris.q_eci_hill(t_s), ephemeris.omega_hill_radps(t_s)),
            self._y[dynamics.OMEGA].copy(),
            ephemeris.q_hill_target(t_s),
            ephemeris.omega_target_radps(t_s),
        )

    def advance(
        self,
        force_n: np.ndarray,
        torque_nm: np.ndarray,
        until_s: float,
        dump_nm: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Hold a commanded body force and torque, and return what the actuators gave.

        dump_nm is the part of the torque that is asked of the thrusters, and not of the wheels.
        """
        chaser, dt_s = self._chaser, until_s - self.t_s
        force_n, thrust_nm = chaser.deliverable_n(force_n, dt_s), None
        if self._thrusters:
            force_n, thrust_nm = self._thrusters.fire(force_n)
            most_nm = chaser.max_thrust_n * chaser.radius_m
            self.dump_nm = np.zeros(3) if dump_nm is None else dump_nm.clip(-most_nm, most_nm)
            thrust_nm, torque_nm = thrust_nm + self.dump_nm, torque_nm - self.dump_nm
        torque_nm = self.wheels.turn(torque_nm, dt_s)
        self._y = dynamics.advance(
            self._y,
            self.t_s,
            dt_s,
            self._world,
            self._ephemeris.step_s,
            self._ephemeris.j2,
            force_n / chaser.mass_kg,
            torque_nm if thrust_nm is None else torque_nm + thrust_nm,
            torque_nm,
            self._inertia,
            self._inverse_inertia,
        )
        self.t_s = until_s
        return force_n, torque_nm
