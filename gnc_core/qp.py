"""A quadratic program that is set up once and solved many times."""

import signal

import numpy as np
import osqp
from scipy import sparse

from gnc_core.errors import SolveError


class QuadraticProgram:
    """Minimise x' P x / 2 + q' x subject to lower <= A x <= upper. Scale x to about one."""

    def __init__(self, P: np.ndarray | sparse.spmatrix, A: np.ndarray | sparse.spmatrix) -> None:
        self._solver = osqp.OSQP()
        bound = np.ones(A.shape[0])
        self._solver.setup(
            sparse.triu(sparse.csc_matrix(P), format="csc"),
            np.zeros(A.shape[1]),
            sparse.csc_matrix(A),
            -bound,
            bound,
            verbose=False,
            eps_abs=1e-5,
            eps_rel=1e-5,
            scaling=0,
            adaptive_rho_tolerance=2,
            max_iter=20000,
            adaptive_rho_interval=25,  # By default it follows the clock, and runs do not repeat.
        )

    def solve(self, q: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        """Return x, starting from the last answer, or raise SolveError."""
        self._solver.update(q=q, l=lower, u=upper)
        result = self._solver.solve(raise_error=False)
        if result.info.status == "interrupted":  # While it solves, OSQP takes Ctrl-C for itself.
            signal.raise_signal(signal.SIGINT)
        if result.info.status != "solved":
            self._solver.warm_start(x=np.zeros_like(q), y=np.zeros_like(lower))
            raise SolveError(f"The quadratic program ended as '{result.info.status}'.")
        return result.x
