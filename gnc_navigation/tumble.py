"""A freely tumbling body's attitude and rate, and what becomes of errors in them."""

import numpy as np

from gnc_core.rigid_body import attitude_rates
from gnc_core.rotations import dot, skew, times
from gnc_core.storage.compiled import compiled

_MAX_TURN_RAD = 0.03


@compiled()
def _rates(y: np.ndarray, inertia: np.ndarray, inverse_inertia: np.ndarray) -> np.ndarray:
    """y holds the quaternion, the body rate, and the errors' 6x6 transition matrix."""
    omega, none = y[4:7], np.zeros(3)
    q_rate, omega_rate = attitude_rates(y[:4], omega, inertia, inverse_inertia, none, none)
    A = np.eye(6, 6, 3)
    A[:3, :3] = -skew(omega)
    A[3:, 3:] = inverse_inertia @ (skew(times(inertia, omega)) - skew(omega) @ inertia)
    return np.concatenate((q_rate, omega_rate, (A @ y[7:].reshape(6, 6)).ravel()))


@compiled()
def tumble(
    q_eci_body: np.ndarray, omega_radps: np.ndarray, inertia: np.ndarray, dt_s: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the attitude and rate after dt_s, and the transition matrix of their errors.

    theta' = -omega x theta + w        J w' = (J omega) x w - omega x (J w)
    """
    steps = 1 + int(np.sqrt(dot(omega_radps, omega_radps)) * dt_s / _MAX_TURN_RAD)
    h, body = dt_s / steps, (inertia, np.diag(1 / np.diag(inertia)))
    y = np.concatenate((q_eci_body, omega_radps, np.eye(6).ravel()))
    for _ in range(steps):
        k1 = _rates(y, *body)
        k2 = _rates(y + h / 2 * k1, *body)
        k3 = _rates(y + h / 2 * k2, *body)
        y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + _rates(y + h * k3, *body))
    return y[:4], y[4:7], y[7:].reshape(6, 6)
