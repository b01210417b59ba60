"""The monitor refuses a plan for each constraint alone, and a broken margin fails a run."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from flights import BLIND, QUICK, flown

from gnc_core.messages import Path, Slew
from gnc_core.rotations import shortest_arc
from gnc_planning.lookahead.planner import LookaheadPlanner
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


def test_a_path_that_the_thrusters_cannot_fly_is_refused():
    path = nudged()
    assert "more thrust" in objection(nudged(0.03, 0.02))
    assert "more thrust" in objection(replace(path, accel_hill_mps2=path.accel_hill_mps2 + 1e-9))
    assert "its burns" in objection(replace(path, accel_hill_mps2=path.accel_hill_mps2 * 2))
    assert "not finite" in objection(replace(path, state_hill=path.state_hill * np.nan))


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
