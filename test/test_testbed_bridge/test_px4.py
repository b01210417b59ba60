"""The PX4 adapter, against mock messages: its gate, its parameters and its full scale."""

import numpy as np
import pytest
from launches import (
    check_on_loopback,
)
from numpy.testing import assert_allclose
from px4_stand_in import flags, odometry, parameter_file
from room_flight import RoomFlight, assemble

from gnc_core.errors import InputError
from sunward.mission.file import load_mission
from testbed_bridge.px4.frames import setpoint_frd
from testbed_bridge.px4.gate import PoseGate
from testbed_bridge.px4.parameters import check_failsafe


def feed(gate, now_s, **changes):
    """Return the objection after one of each message, healthy unless changed or left out."""
    healthy = {"odometry": odometry(), "flags": flags(), "capture": odometry(now_s)}
    for name, message in (healthy | changes).items():
        if message:
            getattr(gate, name)(now_s, message)
    return gate.objection(now_s)


def open_gate(watch_capture=True):
    gate = PoseGate(0.05, np.radians(5), watch_capture)
    assert gate.objection(0.0)
    assert bool(feed(gate, -0.01)) == watch_capture  # One pose could be a frozen one.
    assert not feed(gate, 0.0)
    return gate


@pytest.mark.parametrize(
    ("change", "within_s", "cause"),
    [
        ({"capture": None}, 0.11, "no new pose"),
        ({"capture": odometry(0.0)}, 0.11, "no new pose"),
        ({"capture": odometry(np.nan)}, 0.11, "no new pose"),
        ({"flags": flags(cs_inertial_dead_reckoning=True)}, 0.01, "dead reckoning"),
        ({"flags": flags(cs_ev_pos=False)}, 0.01, "not fusing"),
        ({"flags": flags(cs_ev_yaw=False)}, 0.01, "not fusing"),
        ({"flags": None}, 3.01, "estimator_status_flags"),
        ({"odometry": None}, 1.01, "fmu/out/vehicle_odometry"),
        ({"odometry": odometry(position_variance=[0, 0.06**2, 0])}, 0.01, "max_std_m"),
        ({"odometry": odometry(position_variance=[0, np.nan, 0])}, 0.01, "max_std_m"),
        ({"odometry": odometry(orientation_variance=[0, 0, 0.1**2])}, 0.01, "max_std_deg"),
    ],
)
def test_each_sign_of_lost_motion_capture_closes_the_gate_until_it_ends(change, within_s, cause):
    gate, times_s = open_gate(), np.arange(1, 400) / 100
    objections = [feed(gate, now_s, **change) for now_s in times_s]
    assert [cause in objection for objection in objections] == list(times_s >= within_s)
    assert not feed(gate, 4.0)


def test_a_reset_closes_the_gate_for_longer_than_the_bridge_waits():
    gate, reset = open_gate(), odometry(reset_counter=0)  # The counter wraps round.
    closed = [k / 100 for k in range(1, 100) if "reset" in feed(gate, k / 100, odometry=reset)]
    assert closed[0] == 0.01 and load_mission("atmos").testbed.pose_timeout_s < closed[-1] < 0.6


def test_motion_capture_may_reach_px4_another_way():
    assert not feed(open_gate(watch_capture=False), 9.0, capture=None)


def test_behind_the_gate_a_frozen_relay_closes_the_valves_and_fails_the_run():
    flight, gate = RoomFlight(assemble(duration_orbits=0.6)), open_gate()
    lost_s, measure = np.inf, flight.bridge.tracker.measure

    def through_px4(now_s, *pose):
        if not feed(gate, now_s, capture=odometry(min(now_s, lost_s))):
            measure(now_s, *pose)

    flight.bridge.tracker.measure = through_px4
    lost_s = flight.fly(2.0).now_s
    assert "Motion capture was lost" in flight.finish().bridge.fault
    pushes_s = [t_s for t_s, actuation in flight.sent if actuation.wrench.any()]
    assert lost_s < pushes_s[-1] < lost_s + 0.35


def test_parameters_that_close_the_valves_pass(tmp_path):
    assert check_failsafe(parameter_file(tmp_path)) is None
    assert check_failsafe(parameter_file(tmp_path, PWM_AUX_MIN2=1100, PWM_AUX_DIS2=1000)) is None


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"COM_OF_LOSS_T": 1.0, "COM_OBL_RC_ACT": 0}, "LOSS_T is 1.0, .*; COM_OBL_RC_ACT is 0"),
        ({"COM_OF_LOSS_T": 0.05}, "must be from 0.15 to 0.3"),
        ({"COM_OF_LOSS_T": np.nan}, "COM_OF_LOSS_T is nan"),
        ({"COM_OBL_RC_ACT": None}, "COM_OBL_RC_ACT is missing, and must be 7"),
        ({"PWM_AUX_DIS8": 1000}, "PWM_AUX_DIS8 is 1000.*at most 0"),
        ({"PWM_MAIN_FUNC1": 101}, "PWM_MAIN_DIS1 is 1000"),
    ],
)
def test_parameters_that_leave_a_valve_open_are_named(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        check_failsafe(parameter_file(tmp_path, **changes))


def test_a_missing_or_foreign_parameter_file_is_refused(tmp_path):
    (tmp_path / "text").write_text("COM_OF_LOSS_T: 0.3")
    (tmp_path / "bytes").write_bytes(b"\xff\xfe")
    for file in ("", *(str(tmp_path / name) for name in ("absent", "text", "bytes"))):
        with pytest.raises(InputError, match=r"QGroundControl.*px4_params:=FILE"):
            check_failsafe(file)


@pytest.mark.parametrize("valve_n", [1.4, 0.9])
def test_through_px4s_allocator_the_valves_give_the_wrench(valve_n):
    """PX4 mixes by the pseudo-inverse, normalises each axis, and clips each valve to 0 to 1."""
    x, y = 0.12 * np.array([[-1, 1, -1, 1, 1, 1, -1, -1], [-1, -1, 1, 1, -1, 1, -1, 1]])
    ax, ay = np.array([[1, -1, 1, -1, 0, 0, 0, 0], [0, 0, 0, 0, 1, -1, 1, -1]])
    layout_frd = np.array([ax, ay, x * ay - y * ax])
    mix = np.linalg.pinv(1.4 * layout_frd)
    mix /= [*(np.abs(column).sum() / 4 for column in mix.T[:2]), mix[:, 2].max()]

    valves = np.array(load_mission("atmos").testbed.valves) * np.repeat([1, valve_n / 1.4], 3)
    scale = load_mission("atmos", {"testbed.valves": valves.tolist()}).testbed.full_scale
    for wrench in np.random.default_rng(0).uniform(-1, 1, (20, 6)) * np.repeat([1.2, 0.1], 3):
        thrust, torque = setpoint_frd(wrench[:3], scale[:3]), setpoint_frd(wrench[3:], scale[3:])
        duty = np.clip(mix @ [*thrust[:2], torque[2]], 0, 1)
        assert_allclose(valve_n * layout_frd @ duty * [1, -1, -1], wrench[[0, 1, 5]], atol=1e-9)
        assert thrust[2] == torque[0] == torque[1] == 0


def test_the_node(ros, tmp_path):
    assert "5 passed" in check_on_loopback(ros, tmp_path, "px4_node_checks.py")
