"""The chaser's true motion: full gravity beside the target's, and Euler's equations."""

import numpy as np

from gnc_core.orbits.earth import gravity_mps2
from gnc_core.rigid_body import attitude_rates
from gnc_core.rotations import cross, dot, inverse, multiply, rotate
from gnc_core.storage.compiled import compiled
from gnc_core.table import interpolate

# The state is 16 numbers. Position and velocity are the chaser's less the target's, in inertial
# axes; then come q_eci_chaser, the body rate, and the wheels' momentum in body axes.
R, V, Q, OMEGA, WHEELS = slice(0, 3), slice(3, 6), slice(6, 10), slice(10, 13), slice(13, 16)
_MAX_TURN_RAD = 0.05


@compiled()
def _rates(
    y: np.ndarray,
    world: np.ndarray,
    j2: float,
    accel_body_mps2: np.ndarray,
    torque_nm: np.ndarray,
    wheels_nm: np.ndarray,
    inertia: np.ndarray,
    inverse_inertia: np.ndarray,
) -> np.ndarray:
    """world holds the target's position, then the chaser's extra drag and solar pressure."""
    chaser_mps2, target_mps2 = gravity_mps2(world[:3] + y[:3], j2), gravity_mps2(world[:3], j2)
    thrust_mps2 = rotate(y[6:10], accel_body_mps2)
    q_rate, omega_rate = attitude_rates(
        y[6:10], y[10:13], inertia, inverse_inertia, y[13:16], torque_nm
    )
    rates = np.empty(16)
    for i in range(3):
        rates[i] = y[3 + i]
        rates[3 + i] = chaser_mps2[i] - target_mps2[i] + world[3 + i] + thrust_mps2[i]
        rates[6 + i], rates[10 + i], rates[13 + i] = q_rate[i], omega_rate[i], -wheels_nm[i]
    rates[9] = q_rate[3]
    return rates


@compiled()
def advance(
    y: np.ndarray,
    t_s: float,
    dt_s: float,
    world_rows: np.ndarray,
    world_step_s: float,
    j2: float,
    accel_body_mps2: np.ndarray,
    torque_nm: np.ndarray,
    wheels_nm: np.ndarray,
    inertia: np.ndarray,
    inverse_inertia: np.ndarray,
) -> np.ndarray:
    """Return the state after dt_s of steady thrust and torque, by Runge-Kutta steps.

    wheels_nm is the part of the torque that comes from the wheels.
    """
    spin_up_radps = np.sqrt(dot(torque_nm, torque_nm)) * inverse_inertia[0, 0] * dt_s
    turn_rad = (np.sqrt(dot(y[10:13], y[10:13])) + spin_up_radps) * dt_s
    steps = 1 + int(max(dt_s / world_step_s, turn_rad / _MAX_TURN_RAD))
    h, fixed = dt_s / steps, (j2, accel_body_mps2, torque_nm, wheels_nm, inertia, inverse_inertia)
    for i in range(steps):
        middle = interpolate(world_rows, world_step_s, t_s + (i + 0.5) * h)
        k1 = _rates(y, interpolate(world_rows, world_step_s, t_s + i * h), *fixed)
        k2 = _rates(y + h / 2 * k1, middle, *fixed)
        k3 = _rates(y + h / 2 * k2, middle, *fixed)
        k4 = _rates(y + h * k3, interpolate(world_rows, world_step_s, t_s + (i + 1) * h), *fixed)
        y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        norm = np.sqrt(dot(y[6:9], y[6:9]) + y[9] ** 2)
        for j in range(6, 10):
            y[j] /= norm
    return y


@compiled()
def in_hill(
    y: np.ndarray, q_eci_hill: np.ndarray, omega_hill_radps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return r_hill_m, q_hill_chaser and the Hill-relative velocity in the chaser's axes."""
    q_hill_eci = inverse(q_eci_hill)
    r_hill_m, q_hill_chaser = rotate(q_hill_eci, y[:3]), multiply(q_hill_eci, y[6:10])
    v_hill_mps = rotate(q_hill_eci, y[3:6]) - cross(omega_hill_radps, r_hill_m)
    return r_hill_m, q_hill_chaser, rotate(inverse(q_hill_chaser), v_hill_mps)
