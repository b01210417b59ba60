import numpy as np
import pytest
from numpy.testing import assert_allclose
from worlds import ELLIPSE, LEO, ephemeris_of, motion_of, two_body_relative

from gnc_core.chaser import ChaserSettings
from gnc_core.clock import Clock
from gnc_core.errors import SolveError
from gnc_core.messages import Decision, Path, State
from gnc_core.orbits.elements import initial_state_eci
from gnc_planning.safety.monitor import Monitor
from gnc_planning.safety.settings import SafetySettings
from gnc_planning.trajectory import TrajectoryPlanner
from gnc_planning.transfer import TransferPlanner, closest_approach_m

CLOCK, KEEP_OUT_M, ACCEL_MPS2 = Clock(1.0, 46.0), 25.0, 0.01


def plan(start, goal, t_s, orbit=LEO, accel_mps2=ACCEL_MPS2):
    planner = TransferPlanner(motion_of(orbit), CLOCK, accel_mps2)
    return planner.plan(Path.coasting(0.0, 0.0, start), Path.coasting(0.0, t_s, goal), KEEP_OUT_M)


def delta_v(path):
    return np.abs(path.accel_hill_mps2[:-1]).sum(axis=1) @ np.diff(path.t_s)


def fly(path, t_s, orbit=LEO):
    target = initial_state_eci(orbit.resolved(0))
    return two_body_relative(target, path.state_hill[0], t_s, path.accel_at, path.t_s)


def test_raising_the_orbit_costs_a_hohmann_transfer():
    n, period_s, rise_m = motion_of().mean_motion_radps, motion_of().period_s, 10.0
    half_s = round(period_s / 2) + 12.0
    start = np.array([0, 500.0, 0, 0, 0, 0])
    goal = np.array([rise_m, 500 - 0.75 * np.pi * rise_m, 0, 0, -1.5 * n * rise_m, 0])
    assert delta_v(plan(start, goal, half_s)) == pytest.approx(n * rise_m / 2, rel=0.02)


@pytest.mark.parametrize("orbit", [LEO, ELLIPSE])
@pytest.mark.parametrize("seed", range(4))
def test_a_transfer_across_the_target_goes_round_it_in_full_gravity(seed, orbit):
    rng = np.random.default_rng(seed)
    r_m = rng.normal(size=3)
    r_m *= 32 / np.linalg.norm(r_m)
    start, goal = np.r_[r_m, 0, 0, 0], np.r_[-r_m + rng.normal(size=3), 0, 0, 0]
    path = plan(start, goal, 900.0, orbit)
    flown = fly(path, np.arange(0, 901.0, 2), orbit)
    range_m = np.linalg.norm(flown[:, :3], axis=1)
    assert KEEP_OUT_M < range_m.min() < 1.1 * KEEP_OUT_M
    assert range_m.min() - 0.3 < closest_approach_m(motion_of(orbit), path, 0, 900) < range_m.min()
    assert_allclose(flown[-1], goal, atol=0.01)
    assert np.abs(path.accel_hill_mps2).max() <= ACCEL_MPS2 * (1 + 1e-6)


def test_a_transfer_beyond_the_thrusters_is_refused():
    with pytest.raises(SolveError, match="thrusters"):
        plan(np.array([0, 60.0, 0, 0, 0, 0]), np.array([0, 600.0, 0, 0, 0, 0]), 300.0, LEO, 1e-4)


@pytest.mark.parametrize("goal", [[0, 10.0, 0, 0, 0, 0], [0, 0, 40.0, 0, 0, 0]])
def test_a_goal_in_the_sphere_or_drifting_into_it_is_never_flown(goal):
    safety = SafetySettings(
        enforce=False, berth_m=25, tracking_error_m=0.5, keep_in_radius_m=200, speed_limit_ps=1
    ).with_defaults(velocity_error_mps=1e-4)
    monitor = Monitor(safety, ephemeris_of(), KEEP_OUT_M, ACCEL_MPS2, np.array([1.0, 0, 0]))
    planner = TrajectoryPlanner(ChaserSettings(), ephemeris_of(), motion_of(), CLOCK, monitor)
    level, none = np.array([0.0, 0, 0, 1]), np.zeros(3)
    states = [State(t, np.array([0, 60.0, 0]), level, none, none, level, none) for t in (0.0, 1.0)]
    before = planner.step(states[0], Decision(0.0, None, None, 0.0))
    request = Path.coasting(1.0, 1500.0, np.array(goal))
    assert planner.step(states[1], Decision(1.0, request, None, 1.0)).path is before.path
