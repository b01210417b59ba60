"""A free body in the room."""

from dataclasses import dataclass

import numpy as np

from gnc_core.rotations import cross, from_rotvec, inverse, multiply, rotate, to_rotvec
from testbed_bridge.settings import TestbedSettings


@dataclass(frozen=True, eq=False)
class Body:
    """Position and velocity in the room's axes; attitude, and rate in the body's axes."""

    r_m: np.ndarray
    v_mps: np.ndarray
    q_room_body_xyzw: np.ndarray
    omega_radps: np.ndarray

    @classmethod
    def at_rest(cls, r_m: np.ndarray, q_room_body_xyzw: np.ndarray) -> "Body":
        """Return a body that does not move."""
        return cls(r_m, np.zeros(3), q_room_body_xyzw, np.zeros(3))

    def after(self, dt_s: float, wrench: np.ndarray, flyer: TestbedSettings) -> "Body":
        """Return the body a short time later, or earlier, under a steady body force and torque."""
        q, omega, inertia = self.q_room_body_xyzw, self.omega_radps, np.array(flyer.inertia_kgm2)
        dv_mps = rotate(q, wrench[:3] * (dt_s / flyer.mass_kg))
        spin_up = (wrench[3:] - cross(omega, inertia * omega)) * dt_s / inertia
        return Body(
            self.r_m + (self.v_mps + dv_mps / 2) * dt_s,
            self.v_mps + dv_mps,
            multiply(q, from_rotvec((omega + spin_up / 2) * dt_s)),
            omega + spin_up,
        )

    def turn_to_rad(self, q_room_body_xyzw: np.ndarray) -> np.ndarray:
        """Return the rotation vector, in body axes, of the short way to an attitude."""
        return to_rotvec(multiply(inverse(self.q_room_body_xyzw), q_room_body_xyzw))

    def wrench_for(
        self, accel_mps2: np.ndarray, alpha_radps2: np.ndarray, flyer: TestbedSettings
    ) -> np.ndarray:
        """Return the body wrench for an acceleration in the room's axes and one in the body's."""
        omega, inertia = self.omega_radps, np.array(flyer.inertia_kgm2)
        force_n = flyer.mass_kg * rotate(inverse(self.q_room_body_xyzw), accel_mps2)
        return np.concatenate([force_n, inertia * alpha_radps2 + cross(omega, inertia * omega)])


def yaw_only(q_xyzw: np.ndarray) -> np.ndarray:
    """Return the nearest rotation about z."""
    return np.array([0.0, 0.0, q_xyzw[2], q_xyzw[3]]) / np.hypot(q_xyzw[2], q_xyzw[3])
