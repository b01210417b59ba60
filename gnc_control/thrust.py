"""The thrust controller: planned burns fed forward, and an MPC on the tracking error."""

import numpy as np
from scipy.linalg import block_diag, solve_discrete_are

from gnc_control.settings import MPC_NODES_PER_ORBIT, ControlSettings
from gnc_core.chaser import ChaserSettings
from gnc_core.errors import SolveError
from gnc_core.messages import Plan, State
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_core.qp import QuadraticProgram
from gnc_core.rotations import from_rotvec, inverse, multiply, rotate
from gnc_core.storage.compiled import compiled


class TrackingMpc:
    """Minimise sum |e_k|^2 + w |u_k|^2, plus the cost to go, with e_k+1 = A e_k + B u_k.

    e is the tracking error and u a bounded acceleration, with time counted in nodes.
    """

    def __init__(
        self, settings: ControlSettings, motion: RelativeMotion, max_accel_mps2: float
    ) -> None:
        self.node_s = h = motion.period_s / MPC_NODES_PER_ORBIT
        nodes, weight = settings.mpc_nodes, settings.mpc_thrust_weight
        self._scale = scale = np.repeat([1, h], 3)
        self._bound_m = np.full(3 * nodes, max_accel_mps2 * h**2)
        phi = motion.phi(h)
        self.A = phi * scale[:, None] / scale
        self.B = (
            scale[:, None] * (phi @ motion.burn(np.zeros(3), np.full(3, h), np.eye(3)).T) / h**2
        )
        self.cost_to_go = solve_discrete_are(self.A, self.B, np.eye(6), weight * np.eye(3))

        powers = [np.linalg.matrix_power(self.A, k) for k in range(nodes + 1)]
        forced = np.block(
            [[powers[k - j] @ self.B * (j <= k) for j in range(nodes)] for k in range(nodes)]
        )
        weighted = forced.T @ block_diag(np.eye(6 * nodes - 6), self.cost_to_go)
        self._gradient = weighted @ np.vstack(powers[1:])
        hessian = weighted @ forced + weight * np.eye(3 * nodes)
        self._program = QuadraticProgram(hessian, np.eye(3 * nodes))
        self._free_gain = -np.linalg.solve(hessian, self._gradient)

    def accel_hill_mps2(self, error_hill: np.ndarray) -> np.ndarray:
        """Return the first move, or raise SolveError."""
        error_m = error_hill * self._scale
        moves = self._free_gain @ error_m
        if np.abs(moves).max() <= self._bound_m[0]:  # Then the bounds change nothing.
            return moves[:3] / self.node_s**2
        size_m = np.sqrt(error_m @ error_m)
        bound = self._bound_m / size_m
        moves = self._program.solve(self._gradient @ error_m / size_m, -bound, bound)
        return moves[:3] * size_m / self.node_s**2


class ThrustController:
    """Tracks the planned path, and cancels the drag and solar pressure that it knows of."""

    def __init__(
        self, settings: ControlSettings, chaser: ChaserSettings, motion: RelativeMotion
    ) -> None:
        self._chaser, self._motion = chaser, motion
        self._mpc = TrackingMpc(settings, motion, chaser.max_accel_mps2 - chaser.burn_accel_mps2)
        self._correction_mps2, self._solved_s = np.zeros(3), -np.inf
        self._owed_hill_mps = np.zeros(3)
        """What was asked for, but was under the minimum impulse."""

    def step(self, state: State, plan: Plan) -> np.ndarray:
        """Return the body force to hold until the next step."""
        path, dt_s = plan.path, plan.next_s - plan.t_s
        if plan.drift:
            self._solved_s, self._owed_hill_mps = -np.inf, np.zeros(3)
            return np.zeros(3)
        if state.t_s + dt_s - self._solved_s > self._mpc.node_s / 2:
            error_hill = state.state_hill - self._motion.along(path, np.array([state.t_s]))[0]
            error_hill[3:] += self._owed_hill_mps  # Or it would be asked for twice.
            try:
                self._correction_mps2 = self._mpc.accel_hill_mps2(error_hill)
                self._solved_s = state.t_s
            except SolveError:  # Fly the checked plan alone, and solve again at the next step.
                self._correction_mps2 = np.zeros(3)
        force_n = _body_force_n(
            path.accel_at(state.t_s),
            self._correction_mps2 - self._motion.disturbance_hill_mps2(state.t_s + dt_s / 2),
            state.q_hill_chaser_xyzw,
            state.omega_chaser_radps,
            self._motion.mean_motion_radps,
            dt_s,
            self._chaser.mass_kg,
        )
        return self._pulse_n(force_n, state, dt_s) if self._chaser.min_impulse_ns else force_n

    def _pulse_n(self, force_n: np.ndarray, state: State, dt_s: float) -> np.ndarray:
        """Add what is owed, and carry over what is still too little to fire."""
        chaser, q = self._chaser, state.q_hill_chaser_xyzw
        force_n = force_n + rotate(inverse(q), self._owed_hill_mps) * chaser.mass_kg / dt_s
        fired_n = chaser.deliverable_n(force_n, dt_s)
        self._owed_hill_mps = rotate(q, force_n * (fired_n == 0)) * dt_s / chaser.mass_kg
        return fired_n


@compiled()
def _body_force_n(
    burn_hill_mps2: np.ndarray,
    trim_hill_mps2: np.ndarray,
    q_hill_chaser: np.ndarray,
    omega_radps: np.ndarray,
    hill_rate_radps: float,
    dt_s: float,
    mass_kg: float,
) -> np.ndarray:
    """The force is held in body axes, so use the attitude halfway through the step."""
    hill_turn = from_rotvec(np.array([0.0, 0.0, -hill_rate_radps * dt_s / 2]))
    halfway = multiply(hill_turn, multiply(q_hill_chaser, from_rotvec(omega_radps * dt_s / 2)))
    return mass_kg * rotate(inverse(halfway), burn_hill_mps2 + trim_hill_mps2)
