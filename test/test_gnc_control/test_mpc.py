"""The thrust MPC, against programs stated in cvxpy on the Clohessy-Wiltshire equations."""

import cvxpy as cp
import numpy as np
import pytest
from control_cases import SETTINGS
from numpy.testing import assert_allclose
from scipy.linalg import expm
from toy_horizons import hill_rates
from worlds import motion_of

from gnc_control.thrust import TrackingMpc

NODES, WEIGHT = SETTINGS.mpc_nodes, SETTINGS.mpc_thrust_weight
HELD = expm(np.block([[hill_rates(2 * np.pi / 120), np.eye(6, 3, -3)], [np.zeros((3, 9))]]))
A, B = HELD[:6, :6], HELD[:6, 6:]
"""A node is the unit of time, and thrust is held through it."""


def tracking(error_m, bound_m):
    """Return the errors, the moves, and the rules that join them."""
    e, u = cp.Variable((6, NODES + 1)), cp.Variable((3, NODES))
    return e, u, [e[:, 0] == error_m, e[:, 1:] == A @ e[:, :-1] + B @ u, cp.abs(u) <= bound_m]


def first_move(error_m, bound_m):
    node_s = motion_of().period_s / 120
    mpc = TrackingMpc(SETTINGS, motion_of(), bound_m / node_s**2)
    return mpc.accel_hill_mps2(error_m / np.repeat([1, node_s], 3)) * node_s**2


@pytest.mark.parametrize(("bound_m", "active"), [(10.0, False), (0.1, True), (0.03, True)])
@pytest.mark.parametrize("seed", range(4))
def test_the_first_move_is_that_of_the_quadratic_program(seed, bound_m, active):
    error_m, P = np.random.default_rng(seed).normal(0, np.repeat([1, 0.2], 3)), np.eye(6)
    for _ in range(500):
        gain = np.linalg.solve(WEIGHT * np.eye(3) + B.T @ P @ B, B.T @ P @ A)
        P = np.eye(6) + A.T @ P @ (A - B @ gain)
    e, u, rules = tracking(error_m, bound_m)
    to_go = cp.sum_squares(np.linalg.cholesky(P).T @ e[:, -1])
    cost = cp.sum_squares(e[:, :-1]) + WEIGHT * cp.sum_squares(u) + to_go
    cp.Problem(cp.Minimize(cost), rules).solve(cp.CLARABEL)
    assert (np.abs(u.value).max() > 0.999 * bound_m) == active
    size_m = np.abs(u.value[:, 0]).max()
    assert_allclose(first_move(error_m, bound_m), u.value[:, 0], rtol=0, atol=5e-4 * size_m)


@pytest.mark.parametrize("bound_m", [10.0, 0.05])
@pytest.mark.parametrize("seed", range(3))
def test_removing_an_error_takes_a_bounded_multiple_of_the_least_fuel(seed, bound_m):
    error_m = np.random.default_rng(seed).normal(0, np.repeat([1, 0.2], 3))
    e, u, rules = tracking(error_m, bound_m)
    fuel = 0.0
    for _ in range(NODES):
        move = first_move(error_m, bound_m)
        error_m, fuel = A @ error_m + B @ move, fuel + np.abs(move).sum()
    # The paper's controller is Eq. 7 on the tracking error, which waits and burns at the ends.
    # Ours spends more, by design, to shrink the error on the way and to have a smooth gain.
    least = cp.Problem(cp.Minimize(cp.sum(cp.abs(u))), [*rules, e[:, -1] == error_m]).solve(
        cp.CLARABEL
    )
    assert least * (1 - 1e-3) < fuel < 1.45 * least
