"""The attitude law of Eq. 9 and 10."""

import numpy as np

from gnc_control.settings import ControlSettings
from gnc_core.chaser import ChaserSettings
from gnc_core.messages import Plan, State
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.rotations import cross, dot, from_rotvec, inverse, multiply, rotate, times
from gnc_core.storage.compiled import compiled


class AttitudeController:
    """Tracks the planned slew."""

    def __init__(
        self, settings: ControlSettings, chaser: ChaserSettings, ephemeris: Ephemeris
    ) -> None:
        self._settings, self._ephemeris = settings, ephemeris
        self._inertia_kgm2 = np.array(chaser.inertia_kgm2, dtype=float)
        self._max_rate_radps = 0.97 * np.radians(chaser.max_slew_degps)

    def step(self, state: State, plan: Plan) -> np.ndarray:
        """Return the body torque to hold until the next step."""
        slew, settings, dt_s = plan.slew, self._settings, plan.next_s - plan.t_s
        q_ref, omega_ref, alpha_ref = _reference(
            slew.t_s, slew.q_eci_chaser_xyzw, slew.omega_chaser_radps, state.t_s
        )
        # A torque held for dt is stable only while gain times dt is below one, so long idle
        # steps soften the gains.
        return attitude_law(
            multiply(self._ephemeris.q_eci_hill(state.t_s), state.q_hill_chaser_xyzw),
            state.omega_chaser_radps,
            q_ref,
            omega_ref,
            alpha_ref,
            self._inertia_kgm2,
            min(settings.rate_gain_ps, 0.7 / dt_s),
            min(settings.attitude_gain_ps, 0.25 / dt_s),
            self._max_rate_radps,
        )


@compiled()
def attitude_law(
    q_eci_body: np.ndarray,
    omega: np.ndarray,
    q_eci_ref: np.ndarray,
    omega_ref: np.ndarray,
    alpha_ref: np.ndarray,
    inertia: np.ndarray,
    rate_gain: float,
    attitude_gain: float,
    max_rate: float,
) -> np.ndarray:
    """Return the torque, in SI units, that tracks a reference attitude, rate and acceleration.

        tau = J omega_r' - (J omega) x omega_r - K (omega - omega_r)
        omega_r = omega_ref - Z^-1 Lambda sigma

    sigma is the error rotation as modified Rodrigues parameters, taken the short way round, and
    sigma' = Z (omega - omega_ref). Then Z^-1 sigma = 4 sigma / (1 + sigma^2), which is twice the
    vector part of the error quaternion. omega_r is capped at max_rate.
    """
    error = multiply(inverse(q_eci_ref), q_eci_body)
    if error[3] < 0:
        error = -error
    omega_d = rotate(inverse(error), omega_ref)
    slip = omega - omega_d
    omega_r = omega_d - 2 * attitude_gain * error[:3]
    alpha_r = rotate(inverse(error), alpha_ref) - cross(slip, omega_d)
    alpha_r -= attitude_gain * (error[3] * slip + cross(error, slip))
    speed = np.sqrt(dot(omega_r, omega_r))
    if speed > max_rate:
        along = omega_r / speed
        omega_r, alpha_r = (
            along * max_rate,
            (alpha_r - along * dot(along, alpha_r)) * max_rate / speed,
        )
    feedback = alpha_r - rate_gain * (omega - omega_r)
    return times(inertia, feedback) - cross(times(inertia, omega), omega_r)


@compiled()
def _reference(
    knots_s: np.ndarray, q: np.ndarray, omega: np.ndarray, t_s: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a slew's attitude, rate and acceleration at one time."""
    k = int(np.searchsorted(knots_s, t_s, side="right")) - 1
    if k < 0 or k == len(knots_s) - 1:
        return q[max(k, 0)].copy(), np.zeros(3), np.zeros(3)
    alpha, dt_s = (omega[k + 1] - omega[k]) / (knots_s[k + 1] - knots_s[k]), t_s - knots_s[k]
    turn = from_rotvec((omega[k] + alpha * dt_s / 2) * dt_s)
    return multiply(q[k], turn), omega[k] + alpha * dt_s, alpha
