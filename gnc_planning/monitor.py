"""An independent check of every plan. It has its own dynamics, and imports no planner."""

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.compiled import compiled
from gnc_core.earth import gravity_mps2
from gnc_core.ephemeris import Ephemeris
from gnc_core.messages import Path, Slew, State
from gnc_core.table import Table
from gnc_planning.drift_bound import drift_clearance_m
from gnc_planning.safety import SafetySettings, error_bounds

_TRACKING_MARGIN = 0.02
"""Kept from the keep-out sphere for the error in following a path, as a share of its radius."""
_CONSISTENCY = 0.002
_BURN_MEMORY_ORBITS = 1 / 24
"""How long the thrust controller takes to remove a burn's error."""


class Monitor:
    """Gives the margin of each constraint: what is left before it is broken."""

    def __init__(
        self,
        safety: SafetySettings,
        ephemeris: Ephemeris,
        keep_out_m: float,
        max_accel_mps2: float,
        boresight_chaser: np.ndarray,
    ) -> None:
        self.safety, self._ephemeris, self.keep_out_m = safety, ephemeris, keep_out_m
        self._max_accel_mps2, self._boresight_chaser = max_accel_mps2, boresight_chaser
        self.lookout_s = 0.0 if safety.enforce and safety.passive else ephemeris.period_s
        """How long a last coast must be followed. Passive safety itself looks an orbit ahead."""
        flow = _fundamental_matrices(ephemeris)
        self._flow = Table(flow, 2 * ephemeris.step_s)
        self._unflow = Table(np.linalg.inv(flow), 2 * ephemeris.step_s)

    def objection(
        self, path: Path, start_s: float, end_s: float, estimate: State | None = None
    ) -> str:
        """Return why a path must not be flown between two times, or nothing.

        An estimate's covariance widens the margins.
        """
        if not (np.isfinite(path.state_hill).all() and np.isfinite(path.accel_hill_mps2).all()):
            return "it is not finite"
        if (
            np.abs(path.accel_hill_mps2).max() > self._max_accel_mps2
            or path.accel_hill_mps2[-1].any()
        ):
            return "it needs more thrust than there is"
        reached = self._states(path, np.arange(len(path.t_s) - 1), path.t_s[1:])
        if np.any(self.gap(reached, path.state_hill[1:]) > 1):
            return "it does not follow from its burns"
        end_s = max(start_s, min(end_s, self._ephemeris.duration_s + self.lookout_s))
        grid_s = np.arange(start_s, end_s, self._ephemeris.step_s)
        t_s = np.unique(np.r_[grid_s, end_s, np.clip(path.t_s, start_s, end_s)])
        states = self.states(path, t_s)
        # Past the mission's end, only the keep-out sphere counts.
        flown = states[t_s <= max(start_s, self._ephemeris.duration_s)]
        margins = self.margins(flown)
        margins["keep_out_m"], safety = self.margins(states)["keep_out_m"], self.safety
        if estimate is not None and estimate.covariance is not None:
            safety = safety.widened(estimate)
            margins["keep_out_m"] -= error_bounds(estimate)[0]
        if not self.lookout_s:
            burned_mps = path.burned_mps(t_s - _BURN_MEMORY_ORBITS * self._ephemeris.period_s, t_s)
            margins["passive_m"] = self.passive_margin_m(t_s, states, safety.errors(burned_mps))
        margins["keep_out_m"] -= _TRACKING_MARGIN * self.keep_out_m
        enforced = margins if safety.enforce else {"keep_out_m": margins["keep_out_m"]}
        if safety.keep_in_box_m:
            enforced["keep_in_box_m"] = float(np.min(safety.keep_in_box_m - np.abs(flown[:, :3])))
        broken = [f"{name} would be {left:.3g}" for name, left in enforced.items() if not left >= 0]
        return f"the margin {' and '.join(broken)}" if broken else ""

    def slew_objection(self, slew: Slew) -> str:
        """Return why a slew must not be flown, or nothing."""
        if self.safety.enforce and not self.sun_margin_deg(slew.t_s, slew.q_eci_chaser_xyzw) >= 0:
            return "the camera would pass too near the Sun"
        return ""

    def gap(self, state_a: np.ndarray, state_b: np.ndarray) -> np.ndarray:
        """Return how far apart states are, where 1 is the most that counts as the same state."""
        scale = np.repeat([1, self._ephemeris.mean_motion_radps], 3) * self.keep_out_m
        return np.abs((state_a - state_b) / scale).max(axis=-1) / _CONSISTENCY

    def states(self, path: Path, t_s: np.ndarray) -> np.ndarray:
        """Return the states on a path."""
        return self._states(path, np.maximum(path.t_s.searchsorted(t_s, "right") - 1, 0), t_s)

    def margins(self, states: np.ndarray) -> dict[str, float]:
        """Return the worst margins over a run of states, and the straight lines between them."""
        safety, r_m = self.safety, states[:, :3]
        assert safety.keep_in_radius_m and safety.speed_limit_ps
        range_m, speed_mps = np.linalg.norm(r_m, axis=1), np.linalg.norm(states[:, 3:], axis=1)
        chords_m = np.r_[np.linalg.norm(np.diff(r_m, axis=0), axis=1), 0]
        nearest_m = np.minimum(range_m, np.r_[range_m[1:], np.inf]) ** 2 - chords_m**2 / 4
        return {
            "keep_out_m": float(np.sqrt(max(nearest_m.min(), 0)) - self.keep_out_m),
            "keep_in_m": float(safety.keep_in_radius_m - range_m.max()),
            "speed_mps": float(np.min(safety.speed_limit_ps * range_m - speed_mps)),
        }

    def passive_margin_m(
        self,
        t_s: np.ndarray,
        states: np.ndarray,
        errors: np.ndarray | float = 0.0,
        closely: bool = False,
    ) -> float:
        """Return how far free drift from a run of states stays outside the sphere for an orbit.

        That is with drag and solar pressure at the worst of their stated errors, and with each
        state wrong by up to `errors`, of shape (N, 6). The quick bound can be far too low, which
        is safe for a plan. To grade a flight, ask for it `closely` wherever it is negative.
        """
        unflow, step_s = self._unflow(t_s), self._flow.step_s
        origins = (unflow @ np.c_[states, np.ones((len(t_s), 2))][:, :, None])[:, :, 0]
        sizes = np.full((len(t_s), 8), self._ephemeris.environment.model_error)
        sizes[:, :6] = errors
        clearance_m = drift_clearance_m(
            np.ascontiguousarray(self._flow.values[:, :3]),
            np.ceil(t_s / step_s).astype(np.int64),
            round(self._ephemeris.period_s / step_s),
            origins,
            unflow * sizes[:, None],
            self.keep_out_m if closely else -np.inf,
        )
        return clearance_m - self.keep_out_m

    def sun_margin_deg(self, t_s: np.ndarray, q_eci_chaser: np.ndarray) -> float:
        """Return the least angle from the boresight to the Sun, less the exclusion angle."""
        boresight_eci = Rotation.from_quat(q_eci_chaser).apply(self._boresight_chaser)
        cosine = np.sum(boresight_eci * self._ephemeris.sun_eci(t_s), axis=1).max()
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))) - self.safety.sun_exclusion_deg)

    def _states(self, path: Path, knot: np.ndarray, t_s: np.ndarray) -> np.ndarray:
        """Thrust is added by two-point Gauss quadrature. Known disturbances are cancelled."""
        start_s = path.t_s[knot]
        origin = self._unflow(start_s)[:, :6, :6] @ path.state_hill[knot, :, None]
        half_dv_mps = path.accel_hill_mps2[knot, :, None] * (t_s - start_s)[:, None, None] / 2
        for node in (0.5 - 12**-0.5, 0.5 + 12**-0.5):
            origin += self._unflow(start_s + node * (t_s - start_s))[:, :6, 3:6] @ half_dv_mps
        return (self._flow(t_s)[:, :6, :6] @ origin)[:, :, 0]


def _fundamental_matrices(ephemeris: Ephemeris) -> np.ndarray:
    """Solve rho'' = G rho - 2 w x rho' - w' x rho - w x (w x rho) + drag + solar pressure.

    This is in the rotating frame, by Runge-Kutta steps of two table rows. The state is position,
    velocity, and the true share of each of the two disturbances.
    """
    t_s, omega = ephemeris.t_s, ephemeris.omega_hill_radps.values
    R_eci_hill = ephemeris.R_eci_hill(t_s).as_matrix()
    spin = np.cross(np.eye(3), omega[:, None])
    A = np.zeros((len(t_s), 8, 8))
    A[:, :3, 3:6], A[:, 3:6, 3:6] = np.eye(3), -2 * spin
    A[:, 3:6, :3] = _tidal_matrices(ephemeris.r_eci_m.values, R_eci_hill.copy(), ephemeris.j2)
    A[:, 3:6, :3] -= np.gradient(spin, t_s, axis=0, edge_order=2) + spin @ spin
    for column, push in ((6, ephemeris.drag_eci_mps2), (7, ephemeris.solar_eci_mps2)):
        A[:, 3:6, column] = np.einsum("kji,kj->ki", R_eci_hill, push.values)
    h, one = 2 * ephemeris.step_s, np.eye(8)
    k1 = A[:-2:2]
    k2 = A[1:-1:2] @ (one + h / 2 * k1)
    k3 = A[1:-1:2] @ (one + h / 2 * k2)
    k4 = A[2::2] @ (one + h * k3)
    flow = [one]
    for step in one + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4):
        flow.append(step @ flow[-1])
    return np.array(flow)


@compiled()
def _tidal_matrices(r_eci_m: np.ndarray, R_eci_hill: np.ndarray, j2: float) -> np.ndarray:
    tidal = np.zeros((len(r_eci_m), 3, 3))
    for k in range(len(r_eci_m)):
        for j in range(3):
            probe_m = 50 * R_eci_hill[k, :, j]
            change = gravity_mps2(r_eci_m[k] + probe_m, j2) - gravity_mps2(r_eci_m[k] - probe_m, j2)
            for i in range(3):
                for axis in range(3):
                    tidal[k, i, j] += R_eci_hill[k, axis, i] * change[axis] / 100
    return tidal
