"""The monitor's own dynamics, and how near the target a chaser with no thrust can come."""

import numpy as np

from gnc_core.messages import Path
from gnc_core.orbits.earth import gravity_mps2
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.storage.compiled import compiled
from gnc_core.table import Table
from gnc_planning.safety.drift_bound import least_range_m, rows_clear


class FreeDrift:
    """Drift with drag and solar pressure at the worst of their errors.

    Methods take states of shape (N, 6), and how wrong each of their six numbers may be.
    """

    def __init__(self, ephemeris: Ephemeris, drag_error: float, orbits: float) -> None:
        """It can follow a drift for so many orbits from any time of the flight."""
        flow, step_s = _fundamental_matrices(ephemeris.prolonged(orbits)), 2 * ephemeris.step_s
        self._flow = Table(flow, step_s)
        self._unflow = Table(np.linalg.inv(flow[: len(ephemeris.t_s) // 2]), step_s)
        self._to_position = np.ascontiguousarray(flow[:, :3])
        self._rows_per_orbit = round(ephemeris.period_s / step_s)
        model_error = ephemeris.environment.model_error
        self._push_errors = max(drag_error, model_error), model_error

    def least_range_m(
        self, t_s: np.ndarray, states: np.ndarray, errors: np.ndarray | float, orbits: float
    ) -> float:
        """Return the least range in so many orbits of failing at or between a run of states."""
        return least_range_m(*self._problem(t_s, states, errors, orbits))

    def orbits_clear(
        self,
        t_s: np.ndarray,
        states: np.ndarray,
        errors: np.ndarray | float,
        orbits: float,
        radius_m: float,
        stride: int = 1,
    ) -> np.ndarray:
        """Return how long the drift from each state stays beyond a radius, up to some orbits."""
        rows = rows_clear(*self._problem(t_s, states, errors, orbits), radius_m, stride)
        return np.minimum(rows / self._rows_per_orbit, orbits)

    def controlled(self, path: Path, knot: np.ndarray, t_s: np.ndarray) -> np.ndarray:
        """Return the states reached from some knots of a path, with the disturbances cancelled.

        Thrust is added by two-point Gauss quadrature.
        """
        start_s = path.t_s[knot]
        origin = self._unflow(start_s)[:, :6, :6] @ path.state_hill[knot, :, None]
        half_dv_mps = path.accel_hill_mps2[knot, :, None] * (t_s - start_s)[:, None, None] / 2
        for node in (0.5 - 12**-0.5, 0.5 + 12**-0.5):
            origin += self._unflow(start_s + node * (t_s - start_s))[:, :6, 3:6] @ half_dv_mps
        return (self._flow(t_s)[:, :6, :6] @ origin)[:, :, 0]

    def _problem(
        self, t_s: np.ndarray, states: np.ndarray, errors: np.ndarray | float, orbits: float
    ) -> tuple[np.ndarray, np.ndarray, int, np.ndarray, np.ndarray]:
        unflow, sizes = self._unflow(t_s), np.empty((len(t_s), 8))
        sizes[:, :6], sizes[:, 6:] = errors, self._push_errors
        first_row = np.ceil(t_s / self._flow.step_s).astype(np.int64)
        rows = int(np.ceil(orbits * self._rows_per_orbit))
        assert first_row.max(initial=0) + rows < len(self._to_position)
        origins = (unflow @ np.c_[states, np.ones((len(t_s), 2))][:, :, None])[:, :, 0]
        return self._to_position, first_row, rows, origins, unflow * sizes[:, None]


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
