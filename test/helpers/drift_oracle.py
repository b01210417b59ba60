"""Free drift by Cowell's method, from a run folder's numbers. It shares no code with the monitor.

Both craft fly in inertial space under full gravity with J2. The air is Vallado's exponential
table, the Sun is the Astronomical Almanac's short series, and the Earth's shadow is a cylinder.
"""

import numpy as np
from numba import njit

MU, EARTH_M, J2, SPIN_RADPS, SUNLIGHT_PA = (
    3.986004418e14,
    6378137.0,
    1.08262668e-3,
    7.292115e-5,
    4.54e-6,
)
HEIGHT_M = np.array([150, 200, 250, 300, 400, 500, 600, 700, 800, 1000]) * 1e3
LOG_DENSITY = np.log(
    [2.07e-9, 2.79e-10, 7.25e-11, 2.42e-11, 3.73e-12, 6.97e-13, 1.45e-13, 3.61e-14, 1.17e-14, 3e-15]
)
STEPS_PER_ORBIT = 1000
STATE = "x_m", "y_m", "z_m", "vx_mps", "vy_mps", "vz_mps"


@njit(cache=True)
def _gravity(x, y, z, j2):
    r2 = x * x + y * y + z * z
    pull, k, s = -MU / r2**1.5, 1.5 * j2 * EARTH_M**2 / r2, 5 * z * z / r2
    return pull * x * (1 + k * (1 - s)), pull * y * (1 + k * (1 - s)), pull * z * (1 + k * (3 - s))


@njit(cache=True)
def _sun(days):
    anomaly = np.radians(357.528 + 0.9856003 * days)
    # The longitude of date, less precession since 2000.
    mean_deg = 280.460 + 0.9856474 * days - 1.397 * days / 36525
    longitude = np.radians(mean_deg + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly))
    tilt = np.radians(23.439)
    return np.array(
        [np.cos(longitude), np.cos(tilt) * np.sin(longitude), np.sin(tilt) * np.sin(longitude)]
    )


@njit(cache=True)
def _rates(y, days, j2, drag_m2pkg, solar_m2pkg):
    """Row 0 is the target, and the others are chasers less the target, each with its own drag."""
    r, v, rates = y[0, :3], y[0, 3:], np.empty_like(y)
    rates[:, :3], target = y[:, 3:], np.array(_gravity(r[0], r[1], r[2], j2))
    rates[0, 3:], height_m = target, np.sqrt(np.sum(r * r)) - EARTH_M
    density = np.exp(np.interp(height_m, HEIGHT_M, LOG_DENSITY)) * (height_m <= HEIGHT_M[-1])
    wind, sun = v - SPIN_RADPS * np.array([-r[1], r[0], 0.0]), _sun(days)
    drag = -density / 2 * np.sqrt(np.sum(wind * wind)) * wind
    shaded = np.sum(r * sun) < 0 and np.sum(r * r) - np.sum(r * sun) ** 2 < EARTH_M**2
    solar = -SUNLIGHT_PA * solar_m2pkg * (not shaded) * sun
    for k in range(1, len(y)):
        pull = _gravity(r[0] + y[k, 0], r[1] + y[k, 1], r[2] + y[k, 2], j2)
        for i in range(3):
            rates[k, 3 + i] = pull[i] - target[i] + drag_m2pkg[k - 1] * drag[i] + solar[i]
    return rates


@njit(cache=True)
def _fly(y, days, span_s, steps, *forces):
    """Return the last rows, and each chaser's least range along the chords of its steps."""
    h, least = span_s / steps, np.full(len(y) - 1, np.inf)
    for step in range(steps):
        now, half = days + step * h / 86400, h / 2 / 86400
        k1 = _rates(y, now, *forces)
        k2 = _rates(y + h / 2 * k1, now + half, *forces)
        k3 = _rates(y + h / 2 * k2, now + half, *forces)
        move = h / 6 * (k1 + 2 * k2 + 2 * k3 + _rates(y + h * k3, now + 2 * half, *forces))
        for k in range(1, len(y)):
            along = y[k, 0] * move[k, 0] + y[k, 1] * move[k, 1] + y[k, 2] * move[k, 2]
            chord2 = move[k, 0] ** 2 + move[k, 1] ** 2 + move[k, 2] ** 2 + 1e-30
            share = min(max(-along / chord2, 0.0), 1.0)
            range2 = y[k, 0] ** 2 + y[k, 1] ** 2 + y[k, 2] ** 2
            least[k - 1] = min(least[k - 1], range2 + share * (2 * along + share * chord2))
        y = y + move
    return y, np.sqrt(np.maximum(least, 0.0))


def least_range_m(mission, target_eci, t_s, states_hill, orbits, drags=(0.0, 1.0, 2.0)):
    """Return how near each state's drift comes at each multiple of drag, shape (states, drags)."""
    environment, target, now_s = mission.environment, np.array([target_eci]), 0.0
    size_m = 1 / (2 / np.linalg.norm(target[0, :3]) - target[0, 3:] @ target[0, 3:] / MU)
    period_s, j2 = 2 * np.pi * np.sqrt(size_m**3 / MU), J2 * environment.j2
    days = mission.orbit.epoch.timestamp() / 86400 - 10957.5
    forces = j2, environment.drag_m2pkg * np.array(drags), float(environment.solar_pressure_m2pkg)
    ranges_m = []
    for t, state in zip(t_s, states_hill, strict=True):
        steps = 1 + int(STEPS_PER_ORBIT * (t - now_s) / period_s)
        target, now_s = _fly(target, days + now_s / 86400, t - now_s, steps, *forces)[0], t
        r, v = target[0, :3], target[0, 3:]
        h = np.cross(r, v)
        x, z = r / np.linalg.norm(r), h / np.linalg.norm(h)
        axes = np.array([x, np.cross(z, x), z])
        omega = h / (r @ r) + r * (z @ _gravity(*r, j2)) / np.linalg.norm(h)
        offset = state[:3] @ axes
        chaser = np.r_[offset, state[3:] @ axes + np.cross(omega, offset)]
        y, steps = np.r_[target, [chaser] * len(drags)], int(STEPS_PER_ORBIT * orbits)
        ranges_m.append(_fly(y, days + t / 86400, orbits * period_s, steps, *forces)[1])
    return np.array(ranges_m)


def drifts_m(run, target_eci, cuts, drags=(0.0, 1.0, 2.0)):
    """Return the least range in 15 orbits from a run's end, and in one from states on the way.

    Half of those are spread evenly over time, and half over the fuel, which puts them mid-burn.
    """
    t_s, spent_mps = run.trajectory["t_s"], run.trajectory["delta_v_mps"]
    states = np.array([run.trajectory[name] for name in STATE]).T
    shares = np.linspace(0, 1, cuts // 2)
    rows = np.r_[t_s.searchsorted(shares * t_s[-1]), spent_mps.searchsorted(shares * spent_mps[-1])]
    rows = np.unique(rows.clip(max=len(t_s) - 1))
    last_m = least_range_m(run.mission, target_eci, t_s[-1:], states[-1:], 15, drags)
    on_the_way_m = least_range_m(run.mission, target_eci, t_s[rows], states[rows], 1, drags)
    return float(last_m.min()), float(on_the_way_m.min(initial=np.inf))
