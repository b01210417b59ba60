"""Whole missions with the camera off, checked from their run folders."""

from dataclasses import replace

import numpy as np
import pytest
from flights import BLIND, QUICK, flown, no_answer
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import sunward
from gnc_core.chance import observed
from gnc_core.messages import Path
from gnc_core.rotations import rotate, shortest_arc, unit
from gnc_planning.aiming import around_sun
from gnc_planning.lookahead.planner import LookaheadPlanner
from orbit_sim.vehicle import Vehicle
from sunward.loop import fly
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides

ISS_TLE = [
    "1 25544U 98067A   08264.51782528 -.00002182  00000-0 -11606-4 0  2927",
    "2 25544  51.6416 247.4627 0006703 130.5360 325.0288 15.72125391563537",
]


def columns(run, *names):
    return np.array([run.trajectory[name] for name in names]).T


def assert_safe_and_thorough(run):
    summary = run.summary
    assert summary["status"] == "flown"
    assert summary["inspected_lightable"] >= 0.9 * summary["lightable"] > 0
    range_m = np.linalg.norm(columns(run, "x_m", "y_m", "z_m"), axis=1)
    assert range_m.min() > summary["keep_out_radius_m"]
    assert np.diff(run.trajectory["t_s"]).max() <= 10 + 1e-6
    rate_radps = np.linalg.norm(columns(run, "wx_radps", "wy_radps", "wz_radps"), axis=1)
    assert np.degrees(rate_radps.max()) <= 2
    assert all(summary["margins"][name] >= 0 for name in summary["margins_enforced"])


@pytest.fixture(scope="module")
def lookahead(tmp_path_factory):
    return flown(tmp_path_factory.mktemp("lookahead"), {"seed": 1})


@pytest.fixture(scope="module")
def greedy(tmp_path_factory):
    return flown(tmp_path_factory.mktemp("greedy"), {"seed": 1, "planner": "greedy"})


def test_both_planners_inspect_the_gateway_and_lookahead_uses_less_fuel(lookahead, greedy):
    assert_safe_and_thorough(lookahead)
    assert_safe_and_thorough(greedy)
    assert lookahead.summary["lightable"] == greedy.summary["lightable"] >= 140
    assert lookahead.summary["delta_v_mps"] < greedy.summary["delta_v_mps"]


def test_the_summary_agrees_with_the_tables(lookahead):
    summary, pois = lookahead.summary, lookahead.pois
    assert summary["inspected"] == sum(poi["inspected"] for poi in pois)
    times_s = sorted(poi["t_s"] for poi in pois if poi["lightable"] and poi["inspected"])
    assert summary["t95_s"] == times_s[int(np.ceil(0.95 * summary["lightable"])) - 1]
    assert all((poi["reason"] is None) == bool(poi["inspected"]) for poi in pois)
    assert np.diff(sorted({poi["t_s"] for poi in pois if poi["inspected"]})).min() >= 10
    # Delta-v is at least the change of velocity that Clohessy and Wiltshire do not explain.
    t_s, x, z = columns(lookahead, "t_s", "x_m", "z_m").T
    v, n = columns(lookahead, "vx_mps", "vy_mps", "vz_mps"), summary["mean_motion_radps"]
    free = np.c_[3 * n**2 * x + 2 * n * v[:, 1], -2 * n * v[:, 0], -(n**2) * z]
    kicks = np.diff(v, axis=0) - (free[1:] + free[:-1]) / 2 * np.diff(t_s)[:, None]
    assert 0.9 < summary["delta_v_mps"] / np.linalg.norm(kicks, axis=1).sum() < 3**0.5


def test_the_saved_mission_repeats_the_run(lookahead, tmp_path):
    again = sunward.run(sunward.load_mission(lookahead.folder / "mission.yaml"), tmp_path / "run")
    assert again.pois == lookahead.pois
    assert again.summary == lookahead.summary


@pytest.mark.parametrize(
    ("mission", "settings"),
    [
        ("geo", {}),
        ("leo", {"orbit.tle": ISS_TLE}),
        ("leo", {"orbit.elements": {"semi_major_axis_m": 7.7e6, "eccentricity": 0.1}}),
        (
            "leo",
            {
                "orbit.elements": {
                    "semi_major_axis_m": 7078e3,
                    "inclination_deg": 98.2,
                    "raan_deg": 90,
                }
            },
        ),
        ("leo", {"target_motion.mode": "tumble"}),
        (
            "leo",
            {
                "camera": {"enabled": False, "width_px": 640, "height_px": 360, "fov_deg": 35},
                "camera.mount_rpy_deg": [10, 80, -30],
                "camera.position_m": [0.2, 0.3, -0.3],
                "chaser": {"mass_kg": 12, "inertia_kgm2": [0.1, 0.15, 0.2], "max_thrust_n": 0.02},
            },
        ),
    ],
    ids=["geo", "tle", "eccentric", "dawn-dusk", "tumble", "own chaser"],
)
def test_other_orbits_and_vehicles_fly_safely(tmp_path, mission, settings):
    assert_safe_and_thorough(flown(tmp_path, QUICK | settings, mission))


def test_no_thruster_failure_drifts_into_the_keep_out_sphere(lookahead):
    sides, rng = Sides(lookahead.mission), np.random.default_rng(0)
    mission, ephemeris, none = sides.mission, sides.world.ephemeris, np.zeros(3)
    t_s, spent_mps = columns(lookahead, "t_s", "delta_v_mps").T
    states = columns(lookahead, "x_m", "y_m", "z_m", "vx_mps", "vy_mps", "vz_mps")
    # Half of the cuts are spread evenly over time, and half over the fuel, which is mid-burn.
    cuts_s = np.r_[
        rng.uniform(0, t_s[-1], 100), np.interp(rng.uniform(0, spent_mps[-1], 100), spent_mps, t_s)
    ]
    for seed, cut_s in enumerate(cuts_s):  # The seed draws drag and solar pressure 20% off.
        state = np.array([np.interp(cut_s, t_s, column) for column in states.T])
        state[:3] += mission.safety.position_error_m * unit(rng.normal(size=3))
        state[3:] += mission.safety.velocity_error_mps * unit(rng.normal(size=3))
        vehicle = Vehicle(mission.chaser, ephemeris, seed, state, np.array([0, 0, 0, 1.0]), cut_s)
        for until_s in cut_s + np.linspace(0, ephemeris.period_s, 241)[1:]:
            vehicle.advance(none, none, until_s)
            assert np.linalg.norm(vehicle.state.r_hill_m) > sides.flight.monitor.keep_out_m


def test_the_camera_never_looks_near_the_sun(lookahead):
    boresight = Rotation.from_quat(columns(lookahead, "qx", "qy", "qz", "qw")).apply([1, 0, 0])
    cosine = np.sum(boresight * columns(lookahead, "sun_x", "sun_y", "sun_z"), axis=1).max()
    assert lookahead.summary["margins"]["sun_deg"] == pytest.approx(
        np.degrees(np.arccos(cosine)) - 30
    )
    assert cosine < np.cos(np.radians(30))


def test_a_slew_between_any_two_allowed_directions_goes_round_the_sun():
    rng, sun, detours = np.random.default_rng(0), np.array([0, 0, 1.0]), 0
    for start, end in unit(rng.normal(size=(400, 2, 3))):
        if max(start[2], end[2]) < np.cos(0.6):
            straight = shortest_arc(start, end)
            turn = around_sun(straight, start, sun, 0.6)
            rotvecs = np.linspace(0, 1, 100)[:, None] * Rotation.from_quat(turn).as_rotvec()
            assert Rotation.from_rotvec(rotvecs).apply(start)[:, 2].max() < np.cos(0.595)
            assert_allclose(rotate(turn, start), end, atol=1e-9)
            detours += turn is not straight
    assert detours > 20


@pytest.mark.parametrize("planner", ["lookahead", "greedy"])
@pytest.mark.parametrize("budget_mps", [0.036, 0.08])
def test_a_budget_is_kept(tmp_path, planner, budget_mps):
    run = flown(tmp_path, QUICK | {"planner": planner, "safety.delta_v_budget_mps": budget_mps})
    assert run.summary["status"] == "flown"
    assert run.summary["delta_v_mps"] <= budget_mps
    assert run.summary["safe_orbits"] == 15
    if budget_mps < 0.04 and planner == "greedy":
        assert "budget" in run.summary["ending"]
        assert "out of fuel" in {poi["reason"] for poi in run.pois}


def stop_dead(self, t_s, path, progress, fuel_mps):
    """Ask to be at rest above the target, from where the chaser would fall through it."""
    return [Path.coasting(t_s, t_s + 1500, np.array([0, 0, 60.0, 0, 0, 0]))], t_s + 600


def teleport(self, t_s, path, progress, fuel_mps):
    return [replace(path, state_hill=1.1 * path.state_hill)], t_s + 600


@pytest.mark.parametrize(
    ("route", "why"),
    [(no_answer, "solver broke"), (stop_dead, "passive_m"), (teleport, "where the chaser is")],
)
def test_a_failed_or_rejected_plan_leaves_the_chaser_coasting(tmp_path, monkeypatch, route, why):
    monkeypatch.setattr(LookaheadPlanner, "route", route)
    run = flown(tmp_path, {"duration_orbits": 0.5})
    summary = run.summary
    assert why in summary["events"][0]["event"]
    before_leaving = run.trajectory["t_s"] <= np.pi / summary["mean_motion_radps"] - 1
    assert run.trajectory["delta_v_mps"][before_leaving].max() < 0.004
    assert min(summary["margins"].values()) > 0


def test_a_poi_that_disappoints_is_tried_from_other_geometry_and_then_given_up(monkeypatch):
    mission = sunward.load_mission("leo", BLIND | {"planner": "greedy", "pois.count": 10})
    sides, tries = Sides(resolve(mission)), []
    metric = sides.flight.metric("shadow")

    class AlwaysPoor:
        def step(self, state, frame):
            views = sides.world.scene.in_frame(state, sides.world.ephemeris)[0]
            tries.extend(np.c_[views.poi_id, views.to_camera][metric.forecast(views) > 0])
            return observed(0, frame.t_s, views.poi_id, np.zeros(len(views)))

    monkeypatch.setattr(sides.flight, "inspector", AlwaysPoor)
    frames = sum(step.observations is not None for step in fly(sides.flight, sides.world))
    assert 10 < frames < 100
    tries = np.array(tries)
    looks = tries[tries[:, 0] == np.bincount(tries[:, 0].astype(int)).argmax(), 1:]
    assert np.degrees(np.arccos((looks @ looks.T).min())) > 30
