"""The filter and its sensors, and what the planners do about a poor estimate."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from flights import bits, steps_of
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from scipy.stats import chi2

from gnc_core import messages
from gnc_core.errors import InputError
from gnc_navigation.tumble import tumble
from sunward import runner
from sunward.bag_reader import Bag
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "navigation.py"))
QUICK = BENCHMARK["BLIND"] | {"pois.count": 40, "record.report": False, "seed": 100}
NONE = np.zeros(3)


def sides_of(**changes):
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return Sides(resolve(load_mission("noisy", QUICK | changes)))


def coast(sides, steps, tamper=lambda readings: readings):
    """Return the filter, its last estimate and the truth, after steps of 1 s."""
    simulator, navigation = (
        sides.world.simulator(),
        sides.flight.navigation(sides.world.hand_over()),
    )
    truth = simulator.first()
    for t_s in np.arange(1.0, steps):
        navigation.step(tamper(truth.readings), NONE)
        truth = simulator.step(NONE, NONE, t_s, False)
    return navigation, navigation.step(truth.readings, NONE), truth.state


@pytest.mark.parametrize("mode", ["hill", "tumble"])
def test_errors_are_consistent_with_the_covariance(mode):
    sides, runs = sides_of(target_motion__mode=mode, duration_orbits=0.2), 12
    nees = np.array([BENCHMARK["filter_only"](sides, 100 + k, 2)[0] for k in range(runs)])
    low, high = chi2.ppf([0.001, 0.999], 3 * runs) / runs
    assert np.all((low < nees.mean(axis=(0, 1))) & (nees.mean(axis=(0, 1)) < high))


def test_a_late_fix_gives_what_a_prompt_one_would():
    prompt, late = (
        coast(sides_of(navigation__fix_latency_s=s, duration_orbits=0.1), 60)[1] for s in (0, 4)
    )
    assert late.fix_s == prompt.fix_s > 40
    assert_allclose(late.state_hill, prompt.state_hill, rtol=1e-12)
    assert_allclose(late.covariance, prompt.covariance, rtol=1e-9, atol=1e-20)


@pytest.mark.parametrize("error_m", [8.0, np.nan])
def test_a_wild_fix_is_as_good_as_none(error_m):
    sides = sides_of(navigation__outliers=0, navigation__dropout=0, duration_orbits=0.1)

    def at_30_s(change):
        return lambda r: replace(r, fix=change(r.fix)) if r.fix and r.fix.t_s == 30 else r

    wild = at_30_s(lambda fix: replace(fix, r_target_chaser_m=fix.r_target_chaser_m + error_m))
    navigation, estimate, _ = coast(sides, 60, wild)
    assert navigation.rejected == {"fix": 1, "star": 0}
    assert bits(estimate) == bits(coast(sides, 60, at_30_s(lambda _: None))[1])


def test_a_filter_that_took_a_bad_reading_recovers():
    sides = sides_of(navigation__outliers=0, navigation__dropout=0, duration_orbits=0.1)
    skewed = Rotation.from_rotvec([0.02, 0, 0])

    def first_star_wrong(r):
        q = (Rotation.from_quat(r.q_eci_chaser_xyzw) * skewed).as_quat() if r.t_s == 0 else None
        return r if q is None else replace(r, q_eci_chaser_xyzw=q)

    navigation, estimate, truth = coast(sides, 120, first_star_wrong)
    assert navigation.rejected["star"] == 8
    assert np.linalg.norm(BENCHMARK["errors"](estimate, truth)[0][2]) < 5e-4


def test_the_tumble_s_transition_matrix_matches_differences():
    inertia, omega, start = (
        np.diag([1, 0.7, 1.3]),
        np.array([0.02, -0.01, 0.03]),
        Rotation.identity(),
    )
    q, end_radps, transition = tumble(start.as_quat(), omega, inertia, 50.0)
    for nudge, column in zip(1e-7 * np.eye(6), transition.T, strict=True):
        nudged = Rotation.from_rotvec(nudge[:3]).as_quat()
        other, other_radps, _ = tumble(nudged, omega + nudge[3:], inertia, 50.0)
        turn = (Rotation.from_quat(q).inv() * Rotation.from_quat(other)).as_rotvec()
        assert_allclose(np.r_[turn, other_radps - end_radps] / 1e-7, column, atol=1e-3)


def test_the_covariance_widens_the_monitor_s_margins():
    sides = sides_of(duration_orbits=0.1)
    state = sides.world.vehicle().state
    path = messages.Path.coasting(0.0, 0.0, state.state_hill)

    def objection(position_m, velocity_mps):
        covariance = np.eye(6) * np.square([position_m, velocity_mps, 0, 0])[:, None, None]
        safety = sides.mission.safety.widened(replace(state, covariance=covariance))
        return sides.flight.monitor.objection(path, 0, 100, safety)

    assert not objection(0.01, 1e-5)
    assert "passive_m" in objection(0.01, 3e-3)
    assert "keep_out_m" in objection(20, 1e-5)


@pytest.fixture(scope="module")
def lost(tmp_path_factory):
    """A mission whose fixes stop for good once it is under way."""
    changes = {"navigation.fix_outage_orbits": [0.3, 9], "duration_orbits": 1}
    changes |= {"safety.max_drift_orbits": 0.3}
    return runner.run(load_mission("noisy", QUICK | changes), tmp_path_factory.mktemp("n") / "run")


@pytest.fixture(scope="module")
def lost_steps(lost):
    return list(Bag(lost.folder / "bag").steps())


def test_nothing_is_burned_or_pictured_until_the_estimate_converges(lost_steps):
    waiting = lost_steps[: next(k for k, step in enumerate(lost_steps) if not step.plan.drift)]
    assert waiting[-1].plan.t_s > 200
    assert not any(step.force_command_n.any() or step.plan.capture for step in waiting)
    misses_m = [np.linalg.norm(s.estimate.r_hill_m - s.truth.state.r_hill_m) for s in waiting]
    assert misses_m[-1] < 0.5 < misses_m[0]


def test_lost_fixes_end_in_a_drift_a_way_out_and_a_failed_run(lost, lost_steps):
    summary, period_s = lost.summary, 2 * np.pi / lost.summary["mean_motion_radps"]
    assert summary["status"] == "failed"
    assert summary["ending"] == messages.ENDINGS["navigation_lost"]
    assert "no pose fix" in summary["events"][-1]["event"]
    assert min(summary["margins"].values()) > 0
    thrust = np.array([s.plan.t_s for s in lost_steps if s.truth.force_chaser_n.any()]) / period_s
    assert thrust[0] < 0.35 and not np.any((thrust > 0.352) & (thrust < 0.645))
    assert summary["sim_time_s"] < 0.75 * period_s and summary["safe_orbits"] == 15


def test_a_bag_holds_the_sensors_and_the_covariance_to_the_bit(lost, lost_steps):
    assert any(step.truth.readings.fix for step in lost_steps[:20])
    for read, flown in zip(lost_steps[:60], steps_of(Sides(lost.mission)), strict=False):
        assert bits(read) == bits(flown)


def test_the_mission_goes_on_after_an_outage():
    steps = list(steps_of(sides_of(navigation__fix_outage_orbits=[0.2, 0.3], duration_orbits=0.5)))
    drifting = np.array([step.plan.drift for step in steps])
    assert np.count_nonzero(np.diff(drifting)) == 3
    assert steps[-1].plan.ending in ("out_of_time", "nothing_to_gain")
    assert any(step.plan.capture for step in steps[np.flatnonzero(drifting)[-1] :])


def test_a_covariance_that_stays_too_wide_fails_the_run():
    steps = list(steps_of(sides_of(navigation__fix_shape_deg=5, duration_orbits=0.2)))
    lost = next(k for k, step in enumerate(steps) if step.decision.ending)
    assert steps[-1].plan.ending == "navigation_lost" and "wrong by" in steps[lost].plan.note
    assert not any(step.force_command_n.any() for step in steps[:lost])


@pytest.mark.parametrize(
    "change", [{"navigation.fix_outage_orbits": [1, 0.5]}, {"chaser.min_impulse_ns": 1}]
)
def test_impossible_settings_are_refused(change):
    with pytest.raises(InputError, match=next(iter(change))):
        load_mission("noisy", change)
