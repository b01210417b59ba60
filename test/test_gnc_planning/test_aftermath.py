"""No flight, nor the drift after it, enters the keep-out sphere; and a run says what happened."""

import numpy as np
import pytest
from drift_oracle import drifts_m
from flights import BLIND, QUICK, flown, no_answer
from report_helpers import page_text

from gnc_core.messages import Decision, Shot
from gnc_core.orbits.elements import initial_state_eci
from gnc_planning.lookahead.planner import LookaheadPlanner
from gnc_planning.safety.departure import Departure
from sunward.console import OUT, print_summary
from sunward.loop import fly
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides

SHORT = QUICK | {"pois.count": 40, "duration_orbits": 0.6}
COARSE = {"target.size_m": 1, "chaser.mass_kg": 12, "chaser.min_impulse_ns": 0.05}
FILTER = {"navigation.mode": "filter"}


def drifts(run, cuts=0):
    return drifts_m(run, initial_state_eci(run.mission.orbit), cuts, np.linspace(0, 2, 9))


def printed(run):
    with OUT.capture() as capture:
        print_summary(run)
    return " ".join(capture.get().split())


@pytest.mark.parametrize("planner", ["lookahead", "greedy"])
@pytest.mark.parametrize(
    "settings",
    [
        {"orbit.altitude_m": 800e3},
        {"orbit.altitude_m": 300e3, "environment.drag_m2pkg": -0.005},
        {"orbit.altitude_m": 35786e3, "target.size_m": 3},
        COARSE,
        FILTER | {"target.size_m": 0.3},
    ],
    ids=["800 km", "draggy target", "geo", "coarse thrusters", "small with a filter"],
)
def test_a_mission_ends_clear_for_15_orbits_at_any_drag(tmp_path, planner, settings):
    run = flown(tmp_path, SHORT | settings | {"planner": planner, "orbit.phase_deg": -90})
    summary, (after_m, adrift_m) = run.summary, drifts(run, 40 * (planner == "lookahead"))
    assert summary["status"] == "flown" and summary["inspected"] > 5
    assert min(after_m, adrift_m, summary["min_range_m"]) > summary["keep_out_radius_m"]
    assert summary["safe_orbits"] == 15 and "for 15 orbits or more" in printed(run)


@pytest.mark.parametrize(
    "settings",
    [
        COARSE | {"limits.max_range_m": 5, "duration_orbits": 1},
        {"start.r_hill_m": [0, 60, 0], "start.v_hill_mps": [0, -0.25, 0]},
        {"safety.velocity_error_mps": 0.01, "safety.delta_v_budget_mps": 0.11},
    ],
    ids=["pulses beyond the berth", "closing fast", "large errors on a budget"],
)
def test_greedy_leaves_from_awkward_flights(tmp_path, settings):
    run = flown(tmp_path, SHORT | settings | {"planner": "greedy", "orbit.phase_deg": -90})
    assert run.summary["status"] == "flown" and drifts(run)[0] > run.summary["keep_out_radius_m"]


def test_without_the_last_burn_the_run_fails_and_says_when_it_will_enter(tmp_path, monkeypatch):
    monkeypatch.setattr(Departure, "step", lambda self, state, path, now_s: (path, state.t_s, ""))
    run = flown(
        tmp_path, SHORT | {"planner": "greedy", "record.report": True, "duration_orbits": 1}
    )
    summary = run.summary
    assert drifts(run)[0] < summary["keep_out_radius_m"] and summary["safe_orbits"] < 15
    assert summary["status"] == "failed" and "broke the margin aftermath_m" in summary["ending"]
    assert "time is up" not in printed(run)
    for text in (printed(run), page_text(run.folder / "report.html")):
        assert f"may enter the keep-out sphere after {summary['safe_orbits']:g} orbits" in text


@pytest.mark.parametrize("planner", ["lookahead", "greedy"])
def test_a_lost_chaser_leaves(tmp_path, planner):
    outage = {"navigation.fix_outage_orbits": [0.5, 9], "duration_orbits": 1.5, "planner": planner}
    run = flown(tmp_path, SHORT | FILTER | outage)
    summary = run.summary
    assert summary["status"] == "failed" and "estimate" in summary["ending"]
    assert min(drifts(run)[0], summary["min_range_m"]) > summary["keep_out_radius_m"]
    assert summary["safe_orbits"] == 15


@pytest.mark.parametrize(
    "chaser",
    [
        COARSE,
        {"chaser.min_impulse_ns": 4, "control.step_s": 10},
        {"chaser.thrust_error": 0.1, "chaser.thrust_error_deg": 3, "duration_orbits": 1},
    ],
)
def test_the_keep_out_margin_covers_the_real_tracking_error(chaser):
    settings = BLIND | SHORT | chaser | {"planner": "greedy"}
    sides = Sides(resolve(load_mission("leo", settings)))
    misses_m = [
        step.truth.state.r_hill_m
        - sides.world.motion.along(step.plan.path, np.r_[step.plan.t_s])[0, :3]
        for step in fly(sides.flight, sides.world)
    ]
    allowed_m = sides.mission.safety.tracking_error_m
    assert 0.1 * allowed_m < np.linalg.norm(misses_m, axis=1).max() < allowed_m


@pytest.mark.parametrize("drift_s", [50.0, 197.0], ids=["before its slew", "during it"])
def test_drifting_cancels_an_accepted_shot(drift_s):
    sides = Sides(resolve(load_mission("leo", BLIND | {"planner": "greedy"})))
    planner, vehicle, none = sides.flight.trajectory_planner(), sides.world.vehicle(), np.zeros(3)
    shot, plans = Shot(0.0, 200.0, np.array([0.0, 0, 0, 1])), []
    while (t_s := vehicle.t_s) < 210:
        wake_s = drift_s if t_s < drift_s else 210.0
        plans.append(
            planner.step(vehicle.state, Decision(t_s, None, shot, wake_s, drift=t_s >= drift_s))
        )
        vehicle.advance(none, none, plans[-1].next_s)
    assert plans[0].slew.t_s[0] < 197 < plans[0].slew.t_s[-1]
    assert not any(plan.capture for plan in plans)
    assert (plans[-1].slew is plans[0].slew) == (drift_s == 197)


def test_rejected_plans_and_an_empty_flight_are_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(LookaheadPlanner, "route", no_answer)
    dark = {"duration_orbits": 0.1, "orbit.phase_deg": 170, "record.report": True}
    run = flown(tmp_path, SHORT | dark)
    reasons = [poi["reason"] for poi in run.pois]
    assert reasons.count("not lit in time") > 25 > reasons.count("never lit") > 0
    assert "Inspected 0 of 40 POIs, with shadow and lookahead Missed 40: " in printed(run)
    for text in (printed(run), page_text(run.folder / "report.html")):
        assert "inspected none of 40 POIs" in text and "Raise duration_orbits" in text
    run = flown(tmp_path / "lit", SHORT | dark | {"orbit.phase_deg": 0})
    for text in (printed(run), page_text(run.folder / "report.html")):
        assert "a plan was rejected or not found" in text and "The solver broke." in text


def test_never_lit_means_the_same_for_a_short_mission_as_for_a_long_one():
    def never(orbits):
        settings = BLIND | {"duration_orbits": orbits}
        lightable = Sides(resolve(load_mission("leo", settings))).grading.lightable
        return [i for i in range(200) if lightable.obstacle(i) == "never lit"]

    assert never(0.05) == never(2) != []
