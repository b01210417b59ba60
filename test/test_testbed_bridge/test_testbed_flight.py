"""Missions and faults on the emulated table, in simulated time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from room_flight import RoomFlight, assemble

from gnc_core.errors import InputError
from sunward.mission.file import load_mission, save_mission
from sunward.mission.resolve import resolve
from sunward.preflight import preflight, refuse
from sunward.sides.together import Sides
from testbed_bridge.bridge import Phase

QUICK = {"duration_orbits": 0.3, "planning__lookahead__search_steps": 10_000}


@pytest.fixture(scope="module")
def sides():
    return assemble(planning__greedy__transfer_orbits=0.2, duration_orbits=0.6)


@pytest.fixture
def moving(sides):
    flight = RoomFlight(sides).fly()
    return flight.until(lambda: np.linalg.norm(flight.table.body.v_mps) > 0.02)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def pushes_after(flight, time_s):
    return [t_s for t_s, a in flight.sent if t_s > time_s and (a.wrench.any() or a.duty.any())]


def assert_stopped_clear(flight):
    flight.finish()
    r_m = np.array([body.r_m[:2] for body in flight.bodies])
    assert np.linalg.norm(flight.table.body.v_mps) < 0.005
    assert np.linalg.norm(r_m, axis=1).min() > flight.sides.world.model.radius_m / 50 + 0.25
    assert np.all(np.abs(r_m) < np.array(flight.sides.mission.testbed.room_max_m[:2]) - 0.25)
    stopped_s = flight.now_s
    assert not pushes_after(flight.wait(0.5), stopped_s - 1e-6)


@pytest.mark.parametrize("planner", ["greedy", "lookahead"])
def test_a_planar_mission_is_planned_in_the_plane_and_tracked(planner):
    wide = {"testbed__room_min_m": [-3, -2.9, 0], "testbed__room_max_m": [3, 2.9, 1]}
    sides = assemble(planner=planner, planning__greedy__transfer_orbits=0.2, **wide, **QUICK)
    flight = RoomFlight(sides).fly()
    assert_stopped_clear(flight)
    assert flight.plan.ending and not flight.bridge.fault
    assert rms(flight.misses_m) < 0.02 and flight.discrete.goals.progress.inspected.sum() >= 3
    paths, slews = ({getattr(plan, name) for plan in flight.plans} for name in ("path", "slew"))
    assert any(path.accel_hill_mps2.any() for path in paths) and len(slews) > 2
    for path in paths:
        assert_allclose(np.c_[path.state_hill[:, 2::3], path.accel_hill_mps2[:, 2]], 0, atol=1e-9)
    for slew in slews:
        assert_allclose(slew.omega_chaser_radps[:, :2], 0, atol=1e-9)


def test_a_flyer_with_six_freedoms_leaves_the_plane():
    room = {"testbed__room_min_m": [-3, -2.9, -2.5], "testbed__room_max_m": [3, 2.9, 3.5]}
    sides = assemble(
        planning__greedy__transfer_orbits=0.2,
        testbed__planar=False,
        testbed__valves=[],
        **room,
        **QUICK,
    )
    flight = RoomFlight(sides).fly().finish()
    assert flight.plan.ending and not flight.bridge.fault and rms(flight.misses_m) < 0.02
    assert np.ptp([body.r_m[2] for body in flight.bodies]) > 0.1
    assert flight.discrete.goals.progress.inspected.sum() >= 3


def test_nothing_moves_until_enabled_and_disabling_is_immediate(sides):
    flight = RoomFlight(sides)
    assert "still starting" in flight.bridge.enable(0.0)
    flight.sees = False
    assert "no fresh PoseStamped" in flight.wait(1).bridge.enable(flight.now_s)
    flight.sees = True
    assert len(flight.wait(1).sent) >= 19 and not pushes_after(flight, 0)
    flight.fly(1).bridge.disable(disabled_s := flight.now_s)
    assert pushes_after(flight, 2) and not pushes_after(flight.wait(1), disabled_s)
    assert "disabled" in flight.bridge.fault and flight.bridge.enable(flight.now_s)


def test_a_flyer_on_the_far_side_of_the_mock_up_is_not_enabled(sides):
    flight = RoomFlight(sides)
    flight.table.body.r_m[0] *= -1
    assert "too near the mock-up" in flight.wait(1).bridge.enable(flight.now_s)


def test_lost_motion_capture_gives_zeros_and_then_a_failure(moving):
    moving.sees, lost_s = False, moving.now_s
    moving.finish()
    assert not pushes_after(moving, lost_s + 0.22)
    assert any(lost_s + 0.15 < t_s <= lost_s + 0.24 for t_s, _ in moving.sent)
    assert "capture was lost" in moving.bridge.fault and "still be moving" in moving.bridge.fault


def test_a_short_gap_in_motion_capture_is_flown_through(moving):
    moving.sees = False
    moving.wait(0.8).sees = True
    back_s = moving.now_s
    assert pushes_after(moving.wait(15), back_s) and moving.bridge.phase is Phase.FLYING
    assert moving.misses_m[-1] < 0.01


def test_a_pose_that_is_not_finite_gives_zeros_at_once(moving):
    moving.bridge.tracker.measure(moving.now_s, 0.0, np.full(3, np.nan), np.array([0.0, 0, 0, 1]))
    _, actuation = moving.bridge.update(moving.now_s)
    assert not actuation.wrench.any() and not actuation.duty.any()


@pytest.mark.parametrize("controller", ["thrust", "attitude"])
def test_a_silent_controller_is_named_and_the_flyer_brakes(moving, controller):
    moving.controls.remove(controller)
    assert moving.wait(0.8).bridge.phase is not Phase.FLYING
    assert_stopped_clear(moving)
    assert controller in moving.bridge.fault


def test_a_command_that_is_not_finite_is_never_sent(moving):
    moving.bridge.command(moving.now_s, "thrust", 0.0, np.array([np.inf, 0, 0]))
    assert_stopped_clear(moving)
    assert "not finite" in moving.bridge.fault
    assert all(np.isfinite(actuation.wrench).all() for _, actuation in moving.sent)


@pytest.mark.parametrize(("force_n", "obstacle"), [(9.0, "the mock-up"), (-9.0, "the edge")])
def test_a_controller_stuck_at_full_thrust_is_stopped_short(sides, force_n, obstacle):
    flight = RoomFlight(sides).fly()
    flight.controls, bridge = set(), flight.bridge

    def push():  # The camera, on body x, starts facing the mock-up.
        bridge.command(flight.now_s, "thrust", np.inf, np.array([force_n, 0, 0]))
        bridge.command(flight.now_s, "attitude", np.inf, np.zeros(3))
        return bridge.phase is not Phase.FLYING

    assert_stopped_clear(flight.until(push))
    assert obstacle in bridge.fault


def test_a_slow_planner_costs_pictures_but_not_tracking(sides):
    flight = RoomFlight(sides).fly()
    flight.planning_s = 2.0
    flight.wait(30)
    assert flight.bridge.phase is Phase.FLYING and rms(flight.misses_m) < 0.02
    assert flight.plan.path.accel_hill_mps2.any() and len(flight.plans) < 25


def test_a_stuck_planner_ends_in_a_stop(moving):
    moving.planning_s = np.inf
    assert_stopped_clear(moving)
    assert "planner_timeout_s" in moving.bridge.fault and rms(moving.misses_m) < 0.02


@pytest.mark.parametrize("jump_s", [3600.0, -3600.0])
def test_a_clock_that_jumps_ends_in_a_stop(moving, jump_s):
    moving.clock_error_s = jump_s
    assert_stopped_clear(moving)
    assert "clock jumped" in moving.bridge.fault


def test_the_lamp_is_the_sun_and_is_never_eclipsed(sides):
    t_s = np.linspace(0, sides.world.ephemeris.period_s, 50)
    room = sides.world.ephemeris.sun_hill(t_s) @ sides.mission.testbed.R_room_hill.T
    assert_allclose(room, np.tile([0.5, 0.7, 0.5], (50, 1)) / 0.99**0.5, atol=1e-6)
    assert np.all(sides.world.ephemeris.sun_fraction(t_s) == 1)


def test_a_fitted_mission_keeps_the_users_values_and_resolves_to_itself(tmp_path):
    mission = assemble(chaser__max_slew_degps=0.3).mission
    save_mission(mission, tmp_path / "mission.yaml")
    assert mission.chaser.max_slew_degps == 0.3
    again = Sides(resolve(load_mission(tmp_path / "mission.yaml"))).mission
    assert again.model_dump() == mission.model_dump()


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"testbed__length_scale": 10}, "Raise 'testbed.length_scale'"),
        ({"testbed__time_scale": 100}, "Lower 'testbed.time_scale' to 77"),
        ({"testbed__max_force_n": 3}, "'testbed.valves' cannot give"),
        ({"testbed__planar": False}, "'testbed.valves' cannot give"),
        ({"testbed__mock_up_m": [9, 0, 0]}, "must lie between"),
        ({"testbed__lamp_direction": [0, 0, 0]}, "must not be zero"),
        ({"testbed__pose_topic": "my pose"}, "testbed.pose_topic"),
        ({"environment__j2": True}, "j2 off"),
        ({"target_motion__mode": "tumble"}, "mock-up is fixed"),
        ({"navigation__mode": "filter"}, "sensors and thrusters are real"),
        ({"start__r_hill_m": [0, 200, 0]}, "keep_in"),
    ],
)
def test_a_mission_that_cannot_be_flown_in_the_room_is_refused(overrides, cause):
    with pytest.raises(InputError, match=cause):
        refuse(preflight(assemble(**overrides).flight))
