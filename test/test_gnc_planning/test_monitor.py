"""The monitor refuses a plan for each constraint alone, and a broken margin fails a run."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from flights import BLIND, QUICK, flown
from worlds import LEO, ephemeris_of

from gnc_core.messages import Decision, Path, Slew, State
from gnc_core.orbits.ephemeris import EnvironmentSettings
from gnc_core.rotations import shortest_arc
from gnc_planning.lookahead.planner import LookaheadPlanner
from gnc_planning.safety.monitor import Monitor
from gnc_planning.safety.settings import SafetySettings
from gnc_planning.transfer import burn_path
from orbit_sim.vehicle import Vehicle
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides


@cache
def sides_of(**safety):
    return Sides(resolve(load_mission("leo", BLIND | {"safety": safety})))


def coast(*state):
    return Path.coasting(0.0, 0.0, np.array(state, float))


def nudged(dv_mps=0.001, accel_mps2=0.001):
    """Return the start's orbit, with a cross-track burn at 50 s."""
    sides = sides_of()
    start, dv = coast(*sides.mission.start.state_hill), np.array([[0, 0, dv_mps]])
    return burn_path(sides.world.motion, sides.world.clock, accel_mps2, start, np.array([50.0]), dv)


def objection(path, **safety):
    return sides_of(**safety).flight.monitor.objection(path, 0, 100)


def test_a_sound_path_passes():
    assert not objection(nudged())


@pytest.mark.parametrize(
    ("state", "safety", "margin"),
    [
        ((0, 25.0, 0, 0, 0, 0), {"passive": False}, "keep_out_m"),  # By the tracking error alone.
        ((0, 25.0, 0, 0, 0, 0), {"enforce": False}, "keep_out_m"),
        ((0, 210.0, 0, 0, 0, 0), {}, "keep_in_m"),
        ((0, 60.0, 0, 0, 0, 0.22), {}, "speed_mps"),
        ((0, 0, 60.0, 0, 0, 0), {}, "passive_m"),
        ((0, 60.0, 0, 0, 0, 0), {"keep_in_box_m": (99, 50, 99)}, "keep_in_box_m"),
    ],
)
def test_each_margin_refuses_a_path_alone(state, safety, margin):
    assert objection(coast(*state), **safety).split()[:3] == ["the", "margin", margin]
    assert " and " not in objection(coast(*state), **safety)
    assert margin.startswith(("keep_out", "keep_in_box")) == bool(
        objection(coast(*state), **safety | {"enforce": False})
    )


def test_passive_safety_allows_for_no_drag_and_for_twice_the_drag():
    # Believed drag carries the first toward the target, and the second away from it.
    for state in ((0, -62.0, 0, 0, 0, 0), (2.0, 38.0, 0, 0, -0.0034, 0)):
        assert not objection(coast(*state), drag_error=0.2)
        assert "passive_m" in objection(coast(*state))


def test_passive_safety_allows_for_the_errors_of_the_state_and_of_a_burn():
    path = nudged(0.02, 0.005)
    assert not objection(path)
    for error in ({"position_error_m": 5}, {"velocity_error_mps": 0.005}, {"thrust_error": 0.3}):
        monitor = sides_of().flight.monitor
        assert "passive_m" in monitor.objection(
            path, 0, 100, monitor.safety.model_copy(update=error)
        )


def test_the_error_of_a_burn_is_remembered_until_the_controller_has_removed_it():
    path, monitor = nudged(0.02, 0.005), sides_of().flight.monitor
    safety = monitor.safety.model_copy(update={"thrust_error": 0.3})
    assert "passive_m" in monitor.objection(path, 250, 260, safety)
    assert not monitor.objection(path, 300, 310, safety)


@pytest.mark.parametrize(("cause", "size"), [("solar_pressure_m2pkg", 0.06), ("drag_m2pkg", 0.002)])
def test_free_drift_allows_for_the_worst_error_of_the_model(cause, size):
    def margins_m(share, model_error):
        causes = {"solar_pressure_m2pkg": 0, "drag_m2pkg": 0, cause: share * size}
        ephemeris = ephemeris_of(LEO, EnvironmentSettings(**causes, model_error=model_error))
        monitor = Monitor(SafetySettings(drag_error=0), ephemeris, 25.0, 1.0, np.eye(3)[0])
        states = np.outer([-60, 60], np.eye(6)[1])
        return min(monitor.passive_margin_m(np.zeros(1), state[None]) for state in states)

    assert margins_m(1, 0.5) == pytest.approx(margins_m(1.5, 0), abs=0.05)
    assert margins_m(1, 0.5) < margins_m(1, 0) - 0.5


def test_a_dash_through_the_sphere_between_two_samples_is_refused():
    speed_mps = 80 / sides_of().flight.ephemeris.step_s
    assert "keep_out_m" in objection(coast(0, 0, -40, 0, 0, speed_mps), enforce=False)


def test_a_path_is_checked_to_its_very_end_and_between_its_ends():
    rising = coast(0, 60, 0, 0, 0, 0.1)
    monitor = sides_of(keep_in_box_m=(99, 99, 9.9), enforce=False).flight.monitor
    assert not monitor.objection(rising, 0, 98)
    assert "keep_in_box_m" in monitor.objection(rising, 0, 99.5)
    assert "keep_in_box_m" in monitor.objection(rising, 0, sides_of().flight.ephemeris.period_s / 2)


def answer_to(goal, **safety):
    """Return the trajectory planner's note on a goal, for a chaser at the mission's start."""
    sides, level, none = sides_of(**safety), np.array([0.0, 0, 0, 1]), np.zeros(3)
    r_m, v_mps = sides.mission.start.state_hill.reshape(2, 3)
    state = State(0.0, r_m, level, v_mps, none, level, none)
    plan = sides.flight.trajectory_planner().step(state, Decision(0.0, goal, None, 0.0))
    assert (plan.path is goal) == (not plan.note)
    return plan.note


def test_a_goal_is_flown_only_if_the_monitor_passes_it():
    assert not answer_to(nudged())
    assert "more thrust" in answer_to(nudged(0.03, 0.02))


@pytest.mark.parametrize("offset", [(0, 0, 0.1, 0, 0, 0), (0, 0, 0, 0, 0, 1e-4)])
def test_a_goal_that_starts_elsewhere_is_not_flown(offset):
    assert "where the chaser is" in answer_to(coast(*sides_of().mission.start.state_hill + offset))


def test_a_goal_over_the_budget_is_not_flown():
    assert not answer_to(nudged(), delta_v_budget_mps=0.04)
    assert "budget" in answer_to(nudged(0.02, 0.005), delta_v_budget_mps=0.04)


def test_a_path_that_the_thrusters_cannot_fly_is_refused():
    path = nudged()
    assert "more thrust" in objection(nudged(0.03, 0.02))
    assert "a coast" in objection(replace(path, accel_hill_mps2=path.accel_hill_mps2 + 1e-9))
    assert "its burns" in objection(replace(path, accel_hill_mps2=path.accel_hill_mps2 * 2))
    assert "not finite" in objection(replace(path, state_hill=path.state_hill * np.nan))
    assert "not finite" in objection(replace(path, accel_hill_mps2=path.accel_hill_mps2 * np.nan))


def test_a_slew_past_the_sun_is_refused():
    sides, t_s = sides_of(), np.array([0.0, 1.0])
    sun, x = sides.world.ephemeris.sun_eci(0.0), np.array([1.0, 0, 0])
    aside = np.cross(sun, [0, 0, 1.0]) / np.linalg.norm(np.cross(sun, [0, 0, 1.0]))
    for angle_deg, refused in ((29, True), (31, False)):
        look = np.cos(np.radians(angle_deg)) * sun + np.sin(np.radians(angle_deg)) * aside
        slew = Slew(0.0, t_s, np.array([shortest_arc(x, -sun), shortest_arc(x, look)]), None)
        assert bool(sides.flight.monitor.slew_objection(slew)) == refused
        assert not sides_of(enforce=False).flight.monitor.slew_objection(slew)


def test_a_broken_margin_fails_the_run_and_is_named(tmp_path, monkeypatch):
    advance = Vehicle.advance

    def stuck_open(self, force_n, *rest):
        return advance(self, np.array([-0.3, 0, 0]), *rest)

    monkeypatch.setattr(Vehicle, "advance", stuck_open)
    summary = flown(tmp_path, QUICK | {"duration_orbits": 0.1, "pois.count": 20}).summary
    assert summary["status"] == "failed" and summary["margins"]["keep_in_m"] < 0
    assert "broke the margin keep_in_m" in summary["ending"] and "time" not in summary["ending"]


def test_with_no_safe_path_the_chaser_leaves_before_it_is_too_late(tmp_path, monkeypatch):
    monkeypatch.setattr(LookaheadPlanner, "route", lambda self, t_s, *_: ([], t_s + 600))
    closing = {"r_hill_m": [3, 110, 0], "v_hill_mps": [0, -0.0051, 0]}
    summary = flown(tmp_path, {"start": closing, "duration_orbits": 4, "pois.count": 20}).summary
    assert summary["status"] == "failed" and "no path was found" in summary["ending"]
    assert min(summary["margins"].values()) > 0 and summary["safe_orbits"] == 15
