"""Between the orbit and the room, which is the Hill frame made small and fast."""

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.chaser import ChaserSettings
from gnc_core.messages import State
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_core.rotations import cross, inverse, multiply, rotate
from testbed_bridge.body import Body, yaw_only
from testbed_bridge.settings import TestbedSettings

_PROBE_S = 1.0


class Scaling:
    """With L the length scale and T the time scale, a room length is an orbital one over L, a
    velocity one times T / L, and an acceleration one times T^2 / L."""

    def __init__(
        self,
        testbed: TestbedSettings,
        chaser: ChaserSettings,
        ephemeris: Ephemeris,
        motion: RelativeMotion,
    ) -> None:
        self.testbed, self._ephemeris, self._motion = testbed, ephemeris, motion
        self._mass_kg, self._inertia = chaser.mass_kg, np.array(chaser.inertia_kgm2, float)
        self._q_room_hill = Rotation.from_matrix(testbed.R_room_hill).as_quat()

    def to_orbit(self, t_s: float, body: Body) -> State:
        """Return the state that a body in the room stands for at a mission time."""
        testbed, ephemeris, q_hill_room = self.testbed, self._ephemeris, inverse(self._q_room_hill)
        q_hill_chaser = multiply(q_hill_room, body.q_room_body_xyzw)
        speed_scale = testbed.length_scale / testbed.time_scale
        return State(
            t_s,
            rotate(q_hill_room, body.r_m - testbed.mock_up_m) * testbed.length_scale,
            q_hill_chaser,
            rotate(inverse(body.q_room_body_xyzw), body.v_mps) * speed_scale,
            body.omega_radps / testbed.time_scale
            + rotate(inverse(q_hill_chaser), ephemeris.omega_hill_radps(t_s)),
            ephemeris.q_hill_target(t_s),
            ephemeris.omega_target_radps(t_s),
        )

    def resting(self, r_hill_m: np.ndarray, q_hill_chaser_xyzw: np.ndarray) -> Body:
        """Return the body that stands for a pose at rest in the Hill frame."""
        testbed, q = self.testbed, multiply(self._q_room_hill, q_hill_chaser_xyzw)
        r_m = rotate(self._q_room_hill, r_hill_m) / testbed.length_scale + testbed.mock_up_m
        return Body.at_rest(r_m, yaw_only(q) if testbed.planar else q)

    def wrench(
        self, t_s: float, body: Body, force_n: np.ndarray, torque_nm: np.ndarray
    ) -> np.ndarray:
        """Return the wrench that moves the flyer as the chaser would move under these commands.

        The room has no orbital dynamics, so the flyer's thrusters supply them: x' = Phi' Phi^-1 x.
        Nor does the room turn, as the Hill frame does at w, so the flyer's rate is omega - w.
        """
        testbed, motion, state = self.testbed, self._motion, self.to_orbit(t_s, body)
        q, omega = state.q_hill_chaser_xyzw, state.omega_chaser_radps
        times_s = np.array([t_s - _PROBE_S, t_s + _PROBE_S])
        before, after = motion.phi(times_s) @ motion.constants(t_s, state.state_hill)
        accel_mps2 = (after - before)[3:] / (2 * _PROBE_S) + motion.disturbance_hill_mps2(t_s)
        accel_mps2 += rotate(q, force_n / self._mass_kg)

        w_before, w_after = self._ephemeris.omega_hill_radps(times_s)
        alpha = np.linalg.solve(self._inertia, torque_nm - cross(omega, self._inertia @ omega))
        alpha += cross(omega, rotate(inverse(q), (w_before + w_after) / 2))
        alpha -= rotate(inverse(q), (w_after - w_before) / (2 * _PROBE_S))
        return body.wrench_for(
            rotate(self._q_room_hill, accel_mps2) * testbed.time_scale**2 / testbed.length_scale,
            alpha * testbed.time_scale**2,
            testbed,
        )
