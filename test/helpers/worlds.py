"""Small worlds that several test modules share."""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy.integrate import solve_ivp

from gnc_core.orbits.elements import Elements, OrbitSettings
from gnc_core.orbits.ephemeris import EnvironmentSettings, Ephemeris
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_core.orbits.target_motion import TargetMotionSettings

MU = 3.986004418e14
EARTH_M = 6378137.0
TWO_BODY = EnvironmentSettings(j2=False, drag_m2pkg=0, solar_pressure_m2pkg=0)
LEO = OrbitSettings(phase_deg=0)
ELLIPSE = OrbitSettings(
    elements=Elements(
        semi_major_axis_m=8.5e6, eccentricity=0.2, inclination_deg=50, true_anomaly_deg=40
    )
)
HILL_FIXED = TargetMotionSettings()


@cache
def ephemeris_of(orbit=LEO, environment=TWO_BODY, motion=HILL_FIXED, orbits=1.0):
    return Ephemeris(orbit.resolved(0.0), environment, motion, orbits)


@cache
def motion_of(orbit=LEO, environment=TWO_BODY):
    return RelativeMotion(ephemeris_of(orbit, environment))


def hill_axes(r, v):
    """Rows are the Hill axes of a craft in a two-body orbit; also returns the frame's rate."""
    h = np.cross(r, v)
    x, z = r / np.linalg.norm(r), h / np.linalg.norm(h)
    return np.array([x, np.cross(z, x), z]), h / (r @ r)


def two_body_relative(target_eci, state_hill, t_s, accel_hill=lambda t: np.zeros(3), breaks=()):
    """Fly both craft in inertial space, and return the chaser's Hill states at the times t_s."""
    axes, omega = hill_axes(target_eci[:3], target_eci[3:])
    offset = state_hill[:3] @ axes
    y = np.r_[target_eci, offset, state_hill[3:] @ axes + np.cross(omega, offset)]

    def gravity(r):
        return -MU * r / np.linalg.norm(r) ** 3

    def rates(_t, y, accel):
        pull = gravity(y[:3] + y[6:9]) - gravity(y[:3])
        return np.r_[y[3:6], gravity(y[:3]), y[9:], pull + accel @ hill_axes(y[:3], y[3:6])[0]]

    edges, states = np.unique(np.r_[0, breaks, t_s[-1]]), {}
    for start, end in pairwise(edges):
        leg = solve_ivp(
            rates,
            (start, end),
            y,
            "DOP853",
            args=(accel_hill((start + end) / 2),),
            rtol=1e-11,
            atol=1e-9,
            dense_output=True,
        )
        y = leg.y[:, -1]
        for t in t_s[(t_s >= start) & (t_s <= end)]:
            s = leg.sol(t)
            axes, omega = hill_axes(s[:3], s[3:6])
            states[t] = np.r_[axes @ s[6:9], axes @ (s[9:] - np.cross(omega, s[6:9]))]
    return np.array([states[t] for t in t_s])
