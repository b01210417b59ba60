"""The equations of a multiplicative extended Kalman filter for both craft."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from gnc_core.chaser import THRUST_SCATTER, ChaserSettings
from gnc_core.messages import Fix, State
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_core.orbits.target_motion import TargetMotionSettings
from gnc_core.rotations import from_rotvec, inverse, matrix, multiply, rotate, skew, to_rotvec
from gnc_navigation.settings import NavigationSettings
from gnc_navigation.tumble import tumble

# The 29 errors: the constants of the coast (see RelativeMotion); the true drag and solar pressure
# over the model's; the thrusters' 3x3 error; the chaser's attitude and the gyro's bias; the
# target's attitude and rate. Attitude errors are rotation vectors in the body's own axes.
COAST, PUSH, THRUST = slice(0, 6), slice(6, 8), slice(8, 17)
CHASER, BIAS, TARGET, SPIN = slice(17, 20), slice(20, 23), slice(23, 26), slice(26, 29)
_SIZE, _TUMBLE = 29, slice(23, 29)
_GATES = {size: chdtri(size, 1e-4) for size in (3, 6)}
"""One good reading in 10,000 is rejected."""
_TURNING_ERROR = 5e-4
"""The share of a burn that is lost by holding the attitude of the middle of its step."""
_TARGET_WALK_RAD, _SPIN_WALK_RADPS = 1e-5, 1e-8
"""How far the target may stray from its model in a radian of orbit."""


@dataclass(frozen=True, eq=False)
class Belief:
    """The mean and the covariance at one time. The attitudes' places in x stay zero."""

    t_s: float
    x: np.ndarray
    q_eci_chaser: np.ndarray
    q_hill_target: np.ndarray
    P: np.ndarray


class Kalman:
    """Each method returns a new belief, so that an old one can be taken up again."""

    def __init__(
        self,
        settings: NavigationSettings,
        chaser: ChaserSettings,
        target: TargetMotionSettings,
        ephemeris: Ephemeris,
        motion: RelativeMotion,
    ) -> None:
        self._settings, self._ephemeris, self._motion = settings, ephemeris, motion
        self._thrust_errors = chaser.thrust_errors
        self._target_inertia = np.diag(target.inertia_ratios) if target.mode == "tumble" else None

    def first(self, state: State) -> Belief:
        """Return the belief that starts from a first estimate."""
        t_s, x, P = state.t_s, np.zeros(_SIZE), self.doubt(state.t_s)
        x[COAST] = np.linalg.solve(self._motion.phi(t_s), state.state_hill)
        x[PUSH], x[SPIN] = 1, state.omega_target_radps
        P[PUSH, PUSH] = np.eye(2) * self._ephemeris.environment.model_error**2
        P[THRUST, THRUST] = np.diag(self._thrust_errors.ravel() ** 2)
        q_eci_chaser = multiply(self._ephemeris.q_eci_hill(t_s), state.q_hill_chaser_xyzw)
        return Belief(t_s, x, q_eci_chaser, state.q_hill_target_xyzw, P)

    def doubt(self, t_s: float) -> np.ndarray:
        """Return the covariance of a first estimate of the motion, made at t_s."""
        settings, sigma = self._settings, np.zeros(_SIZE)
        sigma[CHASER] = sigma[TARGET] = np.radians(settings.start_attitude_deg)
        sigma[BIAS] = settings.gyro_bias_radps
        sigma[SPIN] = np.radians(settings.start_tumble_degps) * (self._target_inertia is not None)
        P = np.diag(sigma**2)
        errors = np.array([settings.start_position_m, settings.start_velocity_mps]).repeat(3)
        root = self._motion.phi_inverse(t_s) * errors
        P[COAST, COAST] = root @ root.T
        return P

    def predict(self, old: Belief, t_s: float, turn: np.ndarray, dv_mps: np.ndarray) -> Belief:
        """Return the belief at t_s, given the gyro's turn and the delta-v asked of each axis."""
        ephemeris, motion, n = self._ephemeris, self._motion, self._motion.mean_motion_radps
        dt_s, middle_s = t_s - old.t_s, (old.t_s + t_s) / 2
        x, F, walk = old.x.copy(), np.eye(_SIZE), np.zeros(_SIZE)

        turn = multiply(turn, from_rotvec(-x[BIAS] * dt_s))
        F[CHASER, CHASER], F[CHASER, BIAS] = matrix(turn).T, -dt_s * np.eye(3)
        walk[CHASER], walk[BIAS] = self._settings.gyro_walks(dt_s)

        walk[TARGET] = _TARGET_WALK_RAD * (n * dt_s) ** 0.5
        if self._target_inertia is None:
            held = multiply(inverse(ephemeris.q_hill_target(old.t_s)), ephemeris.q_hill_target(t_s))
            q_hill_target = multiply(old.q_hill_target, held)
            x[SPIN], F[TARGET, TARGET] = ephemeris.omega_target_radps(t_s), matrix(held).T
        else:
            q = multiply(ephemeris.q_eci_hill(old.t_s), old.q_hill_target)
            q, x[SPIN], F[_TUMBLE, _TUMBLE] = tumble(q, x[SPIN], self._target_inertia, dt_s)
            q_hill_target = multiply(inverse(ephemeris.q_eci_hill(t_s)), q)
            walk[SPIN] = _SPIN_WALK_RADPS * (n * dt_s) ** 0.5

        # The linear model leaves out about n^2 d^2 / a, which keeps its sign for a radian.
        kick, r_m = motion.phi_inverse(middle_s)[:, 3:], motion.phi(middle_s)[:3] @ x[COAST]
        left_out_mps2 = n**2 * (r_m @ r_m) / np.linalg.norm(ephemeris.r_eci_m(middle_s))
        Q = np.diag(walk**2)
        Q[COAST, COAST] = kick @ kick.T * left_out_mps2**2 * dt_s / n
        F[COAST, PUSH] = motion.drift(t_s) - motion.drift(old.t_s)
        x[COAST] += F[COAST, PUSH] @ x[PUSH]
        if dv_mps.any():
            halfway = multiply(old.q_eci_chaser, from_rotvec(to_rotvec(turn) / 2))
            kick = kick @ matrix(multiply(inverse(ephemeris.q_eci_hill(middle_s)), halfway))
            x[COAST] += kick @ (dv_mps + x[THRUST].reshape(3, 3) @ dv_mps)
            F[COAST, THRUST] = (kick[:, :, None] * dv_mps).reshape(6, 9)
            shares = (THRUST_SCATTER * self._thrust_errors) ** 2 + _TURNING_ERROR**2
            Q[COAST, COAST] += kick * (shares @ dv_mps**2) @ kick.T
        q_eci_chaser = _normalised(multiply(old.q_eci_chaser, turn))
        return Belief(t_s, x, q_eci_chaser, _normalised(q_hill_target), F @ old.P @ F.T + Q)

    def with_star(self, belief: Belief, q_eci_chaser: np.ndarray) -> Belief | None:
        """Return the belief after a star-tracker reading, or None if that is an outlier."""
        residual = to_rotvec(multiply(inverse(belief.q_eci_chaser), q_eci_chaser))
        H = np.eye(3, _SIZE, CHASER.start)
        return _update(belief, residual, H, np.eye(3) * self._settings.star_rad**2)

    def with_fix(self, belief: Belief, fix: Fix) -> Belief | None:
        """Return the belief after a fix of the same time, or None if that is an outlier."""
        q_chaser_hill = inverse(self._q_hill_chaser(belief))
        q_chaser_target = multiply(q_chaser_hill, belief.q_hill_target)
        H = np.zeros((6, _SIZE))
        H[:3, COAST] = -matrix(q_chaser_hill) @ self._motion.phi(belief.t_s)[:3]
        r_m = H[:3, COAST] @ belief.x[COAST]
        H[:3, CHASER], H[3:, CHASER], H[3:, TARGET] = skew(r_m), -np.eye(3), matrix(q_chaser_target)
        twist_rad = to_rotvec(multiply(fix.q_chaser_target_xyzw, inverse(q_chaser_target)))
        residual = np.concatenate([fix.r_target_chaser_m - r_m, twist_rad])
        return _update(belief, residual, H, fix.covariance)

    def state(self, belief: Belief, omega_radps: np.ndarray, fix_s: float) -> State:
        """Return a belief as an estimate, given the gyro's rate."""
        phi, q_hill_chaser = self._motion.phi(belief.t_s), self._q_hill_chaser(belief)
        state_hill, R_hill_chaser = phi @ belief.x[COAST], matrix(q_hill_chaser)
        v_mps = rotate(inverse(q_hill_chaser), state_hill[3:])
        G = np.zeros((4, 6, _SIZE))
        G[0, :3, COAST], G[0, 3:, CHASER] = phi[:3], R_hill_chaser
        G[1, :3, COAST], G[1, :3, CHASER] = R_hill_chaser.T @ phi[3:], skew(v_mps)
        G[1, 3:, BIAS], G[2, 3:, TARGET] = -np.eye(3), matrix(belief.q_hill_target)
        G[3, 3:, SPIN] = np.eye(3)
        covariance = G @ belief.P @ G.swapaxes(1, 2)
        covariance[1, 3:, 3:] += np.eye(3) * self._settings.gyro_walks(1.0)[0] ** 2
        return State(
            belief.t_s,
            state_hill[:3],
            q_hill_chaser,
            v_mps,
            omega_radps - belief.x[BIAS],
            belief.q_hill_target,
            belief.x[SPIN],
            covariance,
            fix_s,
        )

    def _q_hill_chaser(self, belief: Belief) -> np.ndarray:
        return multiply(inverse(self._ephemeris.q_eci_hill(belief.t_s)), belief.q_eci_chaser)


def _normalised(q: np.ndarray) -> np.ndarray:
    return q / (q @ q) ** 0.5


def _update(belief: Belief, residual: np.ndarray, H: np.ndarray, R: np.ndarray) -> Belief | None:
    """The update in Joseph's form, behind a chi-square gate."""
    if not (np.isfinite(R).all() and np.isfinite(residual).all()):
        return None
    weight = np.linalg.inv(H @ belief.P @ H.T + R)
    if residual @ weight @ residual > _GATES[len(residual)]:
        return None
    gain = belief.P @ H.T @ weight
    x, kept = belief.x + gain @ residual, np.eye(_SIZE) - gain @ H
    q_eci_chaser = multiply(belief.q_eci_chaser, from_rotvec(x[CHASER]))
    q_hill_target = multiply(belief.q_hill_target, from_rotvec(x[TARGET]))
    x[CHASER] = x[TARGET] = 0
    P = kept @ belief.P @ kept.T + gain @ R @ gain.T
    return replace(belief, x=x, q_eci_chaser=q_eci_chaser, q_hill_target=q_hill_target, P=P)
