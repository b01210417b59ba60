"""Euler's equations for a rigid body that may carry reaction wheels."""

import numpy as np

from gnc_core.rotations import cross, multiply, times
from gnc_core.storage.compiled import compiled


@compiled()
def attitude_rates(
    q_eci_body: np.ndarray,
    omega_radps: np.ndarray,
    inertia_kgm2: np.ndarray,
    inverse_inertia: np.ndarray,
    wheel_momentum_nms: np.ndarray,
    torque_nm: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the derivatives of attitude and body rate.

    q' = q (omega, 0) / 2        J omega' = tau - omega x (J omega + h)
    """
    half = np.array([omega_radps[0] / 2, omega_radps[1] / 2, omega_radps[2] / 2, 0.0])
    momentum_nms = times(inertia_kgm2, omega_radps) + wheel_momentum_nms
    net_nm = torque_nm - cross(omega_radps, momentum_nms)
    return multiply(q_eci_body, half), times(inverse_inertia, net_nm)
