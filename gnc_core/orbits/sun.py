"""Where the Sun and Moon are, and how much of the Sun the Earth hides."""

from datetime import datetime

import erfa
import numpy as np

from gnc_core.orbits import earth

SUN_RADIUS_M = 6.957e8
PRESSURE_AT_1_AU_PA = 4.54e-6
_UNIX_EPOCH_JD = 2440587.5
_TT_MINUS_UTC_S = 69.184


def julian_date(epoch: datetime, t_s: np.ndarray | float) -> tuple[float, np.ndarray]:
    """Return terrestrial time, t_s after the epoch, as the two-part date that ERFA takes."""
    return _UNIX_EPOCH_JD, (epoch.timestamp() + _TT_MINUS_UTC_S + np.asarray(t_s)) / erfa.DAYSEC


def sun_eci_m(epoch: datetime, t_s: np.ndarray | float) -> np.ndarray:
    """Return the Sun's position from the Earth's centre."""
    return -erfa.epv00(*julian_date(epoch, t_s))[0]["p"] * erfa.DAU


def moon_eci_m(epoch: datetime, t_s: float) -> np.ndarray:
    """Return the Moon's position from the Earth's centre."""
    return erfa.moon98(*julian_date(epoch, t_s))["p"] * erfa.DAU


def earth_angle_rad(epoch: datetime, t_s: float) -> float:
    """Return how far Greenwich has turned from the inertial x axis."""
    return float(erfa.era00(*julian_date(epoch, t_s - _TT_MINUS_UTC_S)))


def sun_fraction(r_m: np.ndarray, r_sun_m: np.ndarray) -> np.ndarray:
    """Return the share of the Sun's disc in view from r_m: 0 in umbra, 1 in full light.

    Both positions are from the Earth's centre, with shape (..., 3). The Sun and the Earth are
    discs of angular radii a and b whose centres are c apart; they overlap in a lens.
    """
    to_sun_m = r_sun_m - r_m
    sun_range_m, earth_range_m = np.linalg.norm(to_sun_m, axis=-1), np.linalg.norm(r_m, axis=-1)
    a, b = np.arcsin(SUN_RADIUS_M / sun_range_m), np.arcsin(earth.RADIUS_M / earth_range_m)
    cos_c = -np.sum(r_m * to_sun_m, axis=-1) / (sun_range_m * earth_range_m)
    c = np.arccos(np.clip(cos_c, -1, 1 - 1e-15))
    x = np.clip((c**2 + a**2 - b**2) / (2 * c), -a, a)
    y = np.sqrt(a**2 - x**2)
    lens = a**2 * np.arctan2(y, x) + b**2 * np.arctan2(y, c - x) - c * y
    return np.clip(1 - lens / (np.pi * a**2), 0, 1)
