"""The fast solvers of Eq. 7 and Eq. 8, against the paper's programs stated in cvxpy."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from worlds import motion_of

from gnc_core.chaser import ChaserSettings
from gnc_core.clock import Clock
from gnc_core.messages import Path, Shot
from gnc_planning.slew import SlewLimits, SlewPlanner
from gnc_planning.transfer import TransferPlanner

CLOCK, KEEP_OUT_M, IMPULSES = Clock(1.0, 46.0), 25.0, 16


def clohessy_wiltshire(t_s):
    """Return the transition matrices, with the times' axes first."""
    n, zero = motion_of().mean_motion_radps, 0 * t_s
    a, s, c = n * t_s, np.sin(n * t_s), np.cos(n * t_s)
    rows = [
        [4 - 3 * c, zero, zero, s / n, 2 * (1 - c) / n, zero],
        [6 * (s - a), zero + 1, zero, 2 * (c - 1) / n, (4 * s - 3 * a) / n, zero],
        [zero, zero, c, zero, zero, s / n],
        [3 * n * s, zero, zero, c, 2 * s, zero],
        [6 * n * (c - 1), zero, zero, -2 * s, 4 * c - 3, zero],
        [zero, zero, -n * s, zero, zero, c],
    ]
    return np.moveaxis(rows, (0, 1), (-2, -1))


def eq_7_mps(start, goal, end_s, burn_s, accel_mps2, radius_m=0.0, planes=96):
    """Return the least sum of |dv|_1, with the sphere linearised again until that settles."""
    impulse_s = np.floor(np.linspace(burn_s / 2, end_s - burn_s / 2, IMPULSES))
    t_s = np.linspace(0, end_s, planes + 1)[1:]
    free, since_s = clohessy_wiltshire(t_s) @ start, t_s[:, None] - impulse_s
    forced = clohessy_wiltshire(since_s)[..., 3:] * (since_s > 0)[..., None, None]
    forced = forced.swapaxes(1, 2).reshape(planes, 6, -1)
    dv = cp.Variable(3 * IMPULSES)
    rules = [free[-1] + forced[-1] @ dv == goal, cp.norm_inf(dv) <= accel_mps2 * burn_s]
    r_m = cp.vstack([free[:, i] + forced[:, i] @ dv for i in range(3)])
    costs = [cp.Problem(cp.Minimize(cp.norm1(dv)), rules).solve(cp.CLARABEL)]
    while radius_m and (len(costs) < 3 or costs[-2] - costs[-1] > 1e-4 * costs[-1]):
        outward = r_m.value / np.linalg.norm(r_m.value, axis=0)
        outside = cp.sum(cp.multiply(outward, r_m), axis=0) >= radius_m
        costs.append(cp.Problem(cp.Minimize(cp.norm1(dv)), [*rules, outside]).solve(cp.CLARABEL))
    return costs[-1]


def transfer_mps(start, goal, end_s, accel_mps2):
    ends = Path.coasting(0.0, 0.0, start), Path.coasting(0.0, end_s, goal)
    path = TransferPlanner(motion_of(), CLOCK, accel_mps2).plan(*ends, KEEP_OUT_M)
    return np.abs(path.accel_hill_mps2[:-1]).sum(axis=1) @ np.diff(path.t_s)


@pytest.mark.parametrize("seed", range(3))
def test_a_transfer_far_from_the_sphere_is_eq_7_with_the_thrust_limit_idle_or_active(seed):
    rng = np.random.default_rng(seed)
    start, goal = rng.normal([0, 200, 0, 0, 0, 0], np.repeat([8, 0.008], 3), (2, 6))
    strong, weak = (eq_7_mps(start, goal, 1600, *burn) for burn in ((12, 0.01), (100, 1e-4)))
    assert transfer_mps(start, goal, 1600.0, 0.01) == pytest.approx(strong, rel=1e-5)
    assert transfer_mps(start, goal, 1600.0, 1e-4) == pytest.approx(weak, rel=1e-5)
    assert weak > 1.004 * eq_7_mps(start, goal, 1600, 100, 1.0)


@pytest.mark.parametrize("seed", range(4))
def test_a_transfer_round_the_sphere_pays_only_for_its_margin(seed):
    rng = np.random.default_rng(seed)
    r_m = rng.normal(size=3)
    r_m *= 40 / np.linalg.norm(r_m)
    problem = np.r_[r_m, 0, 0, 0], np.r_[-r_m + rng.normal(0, 5, 3), 0, 0, 0], 1200.0
    ours = transfer_mps(*problem, 0.01)
    free, paper = (eq_7_mps(*problem, 12, 0.01, radius_m) for radius_m in (0, KEEP_OUT_M))
    wider = eq_7_mps(*problem, 12, 0.01, 1.03 * KEEP_OUT_M, planes=48)
    # Ours keeps 3% farther out, on half as many planes, and stops when a round gains under 0.5%.
    assert 1.05 * free < paper < ours < 1.035 * paper
    assert ours == pytest.approx(wider, rel=0.01)


def eq_8(turn_rad, steps, inertia, most_nm, most_nmps, most_radps):
    """Return the least sum of squared torques along the SLERP, from rest to rest in 1 s steps."""
    share, omega, torque = (
        cp.Variable(steps + 1),
        cp.Variable((steps + 1, 3)),
        cp.Variable((steps, 3)),
    )
    rest = np.zeros((1, 3))
    rules = [
        cp.outer(cp.diff(share), turn_rad) == (omega[1:] + omega[:-1]) / 2,
        cp.diff(omega) @ inertia == torque,
        share[0] == 0,
        share[-1] == 1,
        omega[0] == 0,
        omega[-1] == 0,
        cp.abs(torque) <= most_nm[None],
        cp.abs(cp.diff(cp.vstack([rest, torque, rest]))) <= most_nmps[None],
    ]
    if most_radps:
        rules.append(cp.norm(omega, axis=1) <= most_radps)
    return cp.Problem(cp.Minimize(1e4 * cp.sum_squares(torque)), rules).solve(cp.CLARABEL) / 1e4


@pytest.mark.parametrize(
    ("chaser", "angle_deg", "rate_limited", "gap"),
    [
        ({"max_slew_degps": 10, "max_wheel_torque_nm": 0.01}, 20, False, 0.07),
        ({"max_slew_degps": 10, "max_wheel_torque_nm": 0.01}, 120, False, 0.09),
        ({"max_slew_degps": 10, "max_torque_rate_nmps": 0.0005}, 20, False, 0.08),
        ({}, 5, True, 0.17),
        ({}, 30, True, 0.08),
        ({}, 170, True, 0.17),
    ],
)
def test_a_slew_costs_little_more_than_eq_8(chaser, angle_deg, rate_limited, gap):
    chaser, axis = ChaserSettings(**chaser), np.array([2, -1, 2]) / 3
    limits, inertia = SlewLimits.of(chaser, CLOCK), np.array(chaser.inertia_kgm2)
    turn_rad = np.radians(angle_deg) * axis
    shot = Shot(0.0, 1000.0, Rotation.from_rotvec(turn_rad).as_quat())
    omega = SlewPlanner(limits).plan(0.0, np.array([0.0, 0, 0, 1]), shot).omega_chaser_radps
    ours = np.sum((np.diff(omega, axis=0) @ inertia) ** 2)
    # Both get the same time and limits. The paper has none on the rate, so it is added where ours
    # reaches it. Ours is a spline of at most 40 nodes, bounded by its coefficients, whose
    # torque takes a node to rise. That costs most in the shortest slews and where nodes are long.
    per_axis = np.abs(inertia @ axis)
    bounds = limits.accel_radps2 * per_axis, limits.jerk_radps3 * per_axis
    least = eq_8(turn_rad, len(omega) - 1, inertia, *bounds, limits.rate_radps * rate_limited)
    assert least * (1 - 1e-4) < ours < least * (1 + gap)
