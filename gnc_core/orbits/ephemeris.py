"""The target's motion and the sky around it, over a whole mission."""

from functools import lru_cache

import numpy as np
from pydantic import Field, model_validator
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from gnc_core.errors import InputError
from gnc_core.lighting import Lighting
from gnc_core.orbits import earth, sun
from gnc_core.orbits.elements import OrbitSettings, initial_state_eci, size_and_shape
from gnc_core.orbits.target_motion import TargetMotionSettings, target_attitude
from gnc_core.rotations import unit
from gnc_core.settings import Settings, Vector3
from gnc_core.table import Table

LOOK_AHEAD_ORBITS = 3.0
"""How far past the inspection's end the tables go, for plans made near it and for leaving."""
_ROWS_PER_ORBIT = 720
_TUMBLE_PER_ROW_RAD = np.radians(4)
_MAX_TUMBLE_TURNS = 10_000
_LAMP_RANGE_M = 1.5e11


class EnvironmentSettings(Settings):
    """What acts on the two craft besides two-body gravity."""

    j2: bool = True
    """Include the Earth's oblateness."""
    drag_m2pkg: float = Field(0.005, ge=-0.1, le=0.1)
    """Cd A / m of the chaser less that of the target, as the flight software believes it."""
    solar_pressure_m2pkg: float = Field(0.003, ge=-0.1, le=0.1)
    """Cr A / m of the chaser less that of the target, as the flight software believes it."""
    model_error: float = Field(0.2, ge=0, le=1)
    """True drag and solar pressure are each this share higher or lower; the seed draws which."""
    planar: bool = False
    """The chaser stays in the orbit's plane, and turns only about its normal. A testbed sets it."""
    lamp_hill: Vector3 | None = None
    """The direction to a lamp, fixed in the Hill frame and never eclipsed, that replaces the Sun.
    A testbed sets it. Default: the Sun."""

    @model_validator(mode="after")
    def _possible(self) -> "EnvironmentSettings":
        if self.planar and (self.j2 or self.drag_m2pkg or self.solar_pressure_m2pkg):
            raise ValueError("planar flight needs j2 off, and no drag or solar pressure")
        if self.lamp_hill is not None and not any(self.lamp_hill):
            raise ValueError("lamp_hill must not be zero")
        return self


class Ephemeris:
    """Tables, by time since the epoch, of all that does not depend on the chaser."""

    def __init__(
        self,
        orbit: OrbitSettings,
        environment: EnvironmentSettings,
        motion: TargetMotionSettings,
        duration_orbits: float,
    ) -> None:
        assert orbit.epoch is not None
        self._orbit, self.epoch = orbit, orbit.epoch
        self.environment = environment
        self.j2 = earth.J2 if environment.j2 else 0.0
        start = initial_state_eci(orbit)
        self.mean_motion_radps = float(np.sqrt(earth.MU_M3PS2 / size_and_shape(start)[0] ** 3))
        self.period_s = 2 * np.pi / self.mean_motion_radps
        self.duration_s = duration_orbits * self.period_s
        self.step_s = self.period_s / _ROWS_PER_ORBIT
        self.t_s = self.step_s * np.arange((duration_orbits + LOOK_AHEAD_ORBITS) * _ROWS_PER_ORBIT)

        r, v = _propagate(tuple(start), self.j2, self.step_s, len(self.t_s)).copy()
        momentum = np.cross(r, v)
        x, z = unit(r), unit(momentum)
        R_eci_hill = Rotation.from_matrix(np.stack([x, np.cross(z, x), z], axis=2))
        range_m, h = np.linalg.norm(r, axis=1), np.linalg.norm(momentum, axis=1)
        normal_mps2 = np.sum(z * [earth.gravity_mps2(row, self.j2) for row in r], axis=1)
        knots_s = np.linspace(0, self.t_s[-1], 4 + int(self.t_s[-1] / 43200))
        r_sun = CubicSpline(knots_s, sun.sun_eci_m(self.epoch, knots_s))(self.t_s)
        if environment.lamp_hill is not None:
            r_sun = r + R_eci_hill.apply(_LAMP_RANGE_M * unit(np.array(environment.lamp_hill)))
        pressure_pa = sun.PRESSURE_AT_1_AU_PA * sun.sun_fraction(r, r_sun)[:, None]

        self.r_eci_m = self._table(r)
        self.r_sun_eci_m = self._table(r_sun)
        self.q_eci_hill = self._table(_continuous(R_eci_hill))
        self.omega_hill_radps = self._table(np.c_[range_m * normal_mps2 / h, 0 * h, h / range_m**2])
        self.drag_eci_mps2 = self._table(environment.drag_m2pkg * earth.drag_per_area_to_mass(r, v))
        self.solar_eci_mps2 = self._table(
            -environment.solar_pressure_m2pkg * pressure_pa * unit(r_sun - r)
        )
        self._tabulate_attitude(motion)

    def prolonged(self, orbits: float) -> "Ephemeris":
        """Return the same orbit for so many more periods, without the target's own attitude."""
        orbits += self.duration_s / self.period_s
        return Ephemeris(self._orbit, self.environment, TargetMotionSettings(), orbits)

    def _table(self, values: np.ndarray) -> Table:
        return Table(np.ascontiguousarray(values), self.step_s)

    def _tabulate_attitude(self, motion: TargetMotionSettings) -> None:
        tumble_radps = float(np.linalg.norm(motion.tumble_radps))
        turns = tumble_radps * self.t_s[-1] / (2 * np.pi)
        if turns > _MAX_TUMBLE_TURNS:
            raise InputError(
                f"The target would turn {turns:.0f} times, and the limit is {_MAX_TUMBLE_TURNS}. "
                "Lower 'duration_orbits' or 'target_motion.rate_degps'."
            )
        self.turn_radps = self.mean_motion_radps + tumble_radps
        """About how fast the view and the light change."""
        step_s = min(self.step_s, _TUMBLE_PER_ROW_RAD / self.turn_radps)
        t_s = np.arange(0, self.t_s[-1], step_s)
        R_eci_hill = self.R_eci_hill(t_s)
        R_eci_target = target_attitude(motion, t_s, R_eci_hill, self.sun_eci(t_s))
        self.q_hill_target = Table(_continuous(R_eci_hill.inv() * R_eci_target), step_s)
        q = _continuous(R_eci_target)
        rate = CubicSpline(t_s, q)(t_s, 1)
        half = q[:, 3:] * rate[:, :3] - rate[:, 3:] * q[:, :3] - np.cross(q[:, :3], rate[:, :3])
        self.omega_target_radps = Table(2 * half, step_s)

    def R_eci_hill(self, t_s: np.ndarray | float) -> Rotation:
        """Return the Hill frame's attitude."""
        return Rotation.from_quat(self.q_eci_hill(t_s))

    def R_hill_target(self, t_s: np.ndarray | float) -> Rotation:
        """Return the target's attitude."""
        return Rotation.from_quat(self.q_hill_target(t_s))

    def sun_eci(self, t_s: np.ndarray | float) -> np.ndarray:
        """Return the unit vector from the target to the Sun, in inertial axes."""
        return unit(self.r_sun_eci_m(t_s) - self.r_eci_m(t_s))

    def sun_hill(self, t_s: np.ndarray | float) -> np.ndarray:
        """Return the unit vector to the Sun, in Hill axes."""
        return self.R_eci_hill(t_s).apply(self.sun_eci(t_s), inverse=True)

    def sun_target(self, t_s: np.ndarray | float) -> np.ndarray:
        """Return the unit vector to the Sun, in the target's axes."""
        return self.R_hill_target(t_s).apply(self.sun_hill(t_s), inverse=True)

    def sun_fraction(self, t_s: np.ndarray | float) -> np.ndarray:
        """Return the share of the Sun's disc that the Earth leaves uncovered."""
        if self.environment.lamp_hill is not None:
            return np.ones(np.shape(t_s))
        return sun.sun_fraction(self.r_eci_m(t_s), self.r_sun_eci_m(t_s))

    def lighting(self, t_s: float) -> Lighting:
        """Return the sky that a frame at t_s is lit by."""
        R_target_eci = (self.R_eci_hill(t_s) * self.R_hill_target(t_s)).inv()
        R_eci_earth = Rotation.from_rotvec([0, 0, sun.earth_angle_rad(self.epoch, t_s)])
        r_eci_m = self.r_eci_m(t_s)
        return Lighting(
            sun_target=R_target_eci.apply(self.sun_eci(t_s)),
            sun_fraction=float(self.sun_fraction(t_s)),
            r_earth_target_m=R_target_eci.apply(-r_eci_m),
            R_target_earth=(R_target_eci * R_eci_earth).as_matrix(),
            r_moon_target_m=R_target_eci.apply(sun.moon_eci_m(self.epoch, t_s) - r_eci_m),
        )


@lru_cache(4)
def _propagate(start: tuple[float, ...], j2: float, step_s: float, rows: int) -> np.ndarray:
    """Return the positions and the velocities. Each side of a mission asks for the same ones."""

    def rates(_t_s: float, y: np.ndarray) -> np.ndarray:
        return np.concatenate([y[3:], earth.gravity_mps2(y[:3], j2)])

    t_s = step_s * np.arange(rows)
    orbit = solve_ivp(rates, (0, t_s[-1]), start, "DOP853", t_s, rtol=1e-12)
    return orbit.y.reshape(2, 3, -1).transpose(0, 2, 1)


def _continuous(rotations: Rotation) -> np.ndarray:
    """Return quaternions whose sign never jumps, so that they can be interpolated."""
    q = rotations.as_quat()
    flips = np.where(np.sum(q[1:] * q[:-1], axis=1) < 0, -1, 1)
    return np.ascontiguousarray(q * np.cumprod(np.r_[1, flips])[:, None])
