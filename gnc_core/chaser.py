"""The chaser as a vehicle: its mass and its actuators."""

import numpy as np
from pydantic import Field, field_validator

from gnc_core.rotations import unit
from gnc_core.settings import Settings, Vector3

THRUST_SCATTER = 0.3
"""How much a thruster's error changes from step to step, as a share of its typical size."""


class ChaserSettings(Settings):
    """The inspecting spacecraft."""

    radius_m: float = Field(0.5, gt=0, le=50)
    """Radius of a sphere that holds it."""
    mass_kg: float = Field(100.0, ge=0.1, le=1e6)
    """Mass."""
    inertia_kgm2: tuple[Vector3, Vector3, Vector3] = ((6.0, 0, 0), (0, 7.0, 0), (0, 0, 8.0))
    """Inertia in body axes: a 3x3 matrix, or its three diagonal terms."""
    max_thrust_n: float = Field(2.0, gt=0, le=1e5)
    """Largest force along each body axis."""
    thrust_error: float = Field(0.0, ge=0, le=0.1)
    """Standard deviation of each axis's error in thrust, as a share. The seed draws it."""
    thrust_error_deg: float = Field(0.0, ge=0, le=3)
    """The same for its direction. Thrusters sit at `radius_m`, so this also makes torque."""
    min_impulse_ns: float = Field(0.0, ge=0, le=1e4)
    """The least impulse, in newton seconds, that an axis gives in a step. Less gives nothing."""
    wheel_axes: tuple[Vector3, ...] = Field(
        ((1, 1, 1), (-1, 1, 1), (-1, -1, 1), (1, -1, 1)), min_length=3, max_length=12
    )
    """The spin axis of each reaction wheel, in body axes."""
    max_wheel_torque_nm: float = Field(0.2, gt=0, le=1e4)
    """Largest torque of one wheel."""
    max_wheel_momentum_nms: float = Field(1.0, gt=0, le=1e5)
    """Largest momentum of one wheel."""
    dump_share: float = Field(0.1, ge=0.001, le=0.3)
    """Thrusters unload the wheels when the stored momentum passes this share of one's largest."""
    max_torque_rate_nmps: float = Field(0.1, gt=0, le=1e5)
    """How fast a planned slew may change the torque about each body axis."""
    max_slew_degps: float = Field(2.0, ge=0.05, le=10)
    """Largest turning rate."""

    @field_validator("inertia_kgm2", mode="before")
    @classmethod
    def _from_diagonal(cls, inertia: object) -> object:
        if isinstance(inertia, list | tuple) and all(np.isscalar(term) for term in inertia):
            return np.diag(np.array(inertia, dtype=float)).tolist()
        return inertia

    @field_validator("inertia_kgm2")
    @classmethod
    def _physical(cls, inertia: tuple[Vector3, ...]) -> tuple[Vector3, ...]:
        moments = np.linalg.eigvalsh(inertia)
        if not np.allclose(inertia, np.transpose(inertia)) or moments[0] <= 0:
            raise ValueError("it must be symmetric, with three positive principal moments")
        if moments[2] > (moments[0] + moments[1]) * (1 + 1e-6):
            raise ValueError("no principal moment may exceed the sum of the other two")
        return inertia

    @field_validator("wheel_axes")
    @classmethod
    def _span_space(cls, axes: tuple[Vector3, ...]) -> tuple[Vector3, ...]:
        if not np.any(axes, axis=1).all() or np.linalg.matrix_rank(unit(np.array(axes)), 0.05) < 3:
            raise ValueError("the axes must be non-zero and must not all lie in one plane")
        return axes

    @property
    def allocation(self) -> np.ndarray:
        """The 3 x W matrix that turns the wheels' torques into a body torque."""
        return unit(np.array(self.wheel_axes, dtype=float)).T

    @property
    def thrust_errors(self) -> np.ndarray:
        """The standard deviations of E, where asking for a force f gives (I + E) f."""
        return np.where(np.eye(3), self.thrust_error, np.radians(self.thrust_error_deg))

    @property
    def dump_at_nms(self) -> float:
        """The stored momentum at which unloading starts."""
        return self.dump_share * self.max_wheel_momentum_nms

    @property
    def longest_step_s(self) -> float:
        """Stored momentum makes the chaser nod, and a step must be short beside that."""
        if not self.thrust_error_deg:
            return np.inf
        return 0.5 * float(np.linalg.eigvalsh(self.inertia_kgm2)[0]) / self.dump_at_nms

    def deliverable_n(self, force_n: np.ndarray, dt_s: float) -> np.ndarray:
        """Return what thrusters with no error give when asked to hold a force for dt_s."""
        force_n = np.minimum(np.maximum(force_n, -self.max_thrust_n), self.max_thrust_n)
        if self.min_impulse_ns:
            force_n = np.where(np.abs(force_n) * dt_s >= self.min_impulse_ns, force_n, 0.0)
        return force_n

    @property
    def max_accel_mps2(self) -> float:
        """What the thrusters can give on every Hill axis at once, in any attitude."""
        return self.max_thrust_n / self.mass_kg / 3**0.5

    @property
    def burn_accel_mps2(self) -> float:
        """The share of that which plans may use. The rest is kept for feedback."""
        return 0.75 * self.max_accel_mps2
