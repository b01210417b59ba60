"""The Earth's gravity and air."""

import numpy as np

from gnc_core.rotations import dot
from gnc_core.storage.compiled import compiled

MU_M3PS2 = 3.986004418e14
RADIUS_M = 6378137.0
J2 = 1.08262668e-3
SPIN_RADPS = 7.292115e-5

# Base densities of the exponential atmosphere (Vallado, Fundamentals of Astrodynamics).
_ALTITUDE_M = 1e3 * np.array([150, 200, 250, 300, 400, 500, 600, 700, 800, 1000])
_DENSITY_KGPM3 = np.array(
    [2.07e-9, 2.79e-10, 7.25e-11, 2.42e-11, 3.73e-12, 6.97e-13, 1.45e-13, 3.61e-14, 1.17e-14, 3e-15]
)


@compiled()
def gravity_mps2(r_eci_m: np.ndarray, j2: float) -> np.ndarray:
    """Return two-body gravity plus the term for an oblateness of j2."""
    r2 = dot(r_eci_m, r_eci_m)
    central = -MU_M3PS2 / (r2 * np.sqrt(r2))
    oblate = 1.5 * j2 * RADIUS_M**2 / r2
    across = central * (1 + oblate * (1 - 5 * r_eci_m[2] ** 2 / r2))
    polar = across + 2 * central * oblate
    return np.array([across * r_eci_m[0], across * r_eci_m[1], polar * r_eci_m[2]])


def density_kgpm3(radius_m: np.ndarray) -> np.ndarray:
    """Return the air's density at some distances from the Earth's centre."""
    logs = np.log(_DENSITY_KGPM3)
    return np.exp(np.interp(radius_m - RADIUS_M, _ALTITUDE_M, logs, right=-np.inf))


def drag_per_area_to_mass(r_eci_m: np.ndarray, v_eci_mps: np.ndarray) -> np.ndarray:
    """Return -rho |v| v / 2 in air that turns with the Earth: drag for Cd A / m = 1, (N, 3)."""
    density = density_kgpm3(np.linalg.norm(r_eci_m, axis=1))
    v_air_mps = v_eci_mps - np.cross([0, 0, SPIN_RADPS], r_eci_m)
    return -0.5 * (density * np.linalg.norm(v_air_mps, axis=1))[:, None] * v_air_mps
