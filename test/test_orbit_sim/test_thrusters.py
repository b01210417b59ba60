"""Thrust errors, the minimum impulse and unloading the wheels."""

import numpy as np
import pytest
from control_cases import AXIS, COAST, LEVEL, NONE, SETTINGS, STATE, at_rest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from worlds import LEO, ephemeris_of, motion_of

from gnc_control.attitude import AttitudeController
from gnc_control.thrust import ThrustController
from gnc_control.unloading import Unloader
from gnc_core.chaser import ChaserSettings
from gnc_core.messages import Plan, Truth
from gnc_core.orbits.ephemeris import EnvironmentSettings
from orbit_sim.grading.track import Track
from orbit_sim.vehicle import Vehicle

ROUGH = ChaserSettings(thrust_error=0.02, thrust_error_deg=1)
PUSH_N = np.array([-2.0, 0, 0])


def test_thrust_errors_have_their_stated_size_and_the_torque_of_their_lever():
    given_n = []
    for seed in range(600):
        vehicle = Vehicle(ROUGH, ephemeris_of(), seed, STATE, LEVEL)
        given_n.append(vehicle.advance(PUSH_N, NONE, 1.0)[0])
        spin_nms = vehicle.state.omega_chaser_radps * [6, 7, 8]
        assert_allclose(spin_nms, np.cross([0.5, 0, 0], given_n[-1]), atol=3e-5)
    with_scatter = np.hypot(1, 0.3) * np.array([0.02, 0.01745, 0.01745])
    assert_allclose(np.std(given_n, axis=0) / 2, with_scatter, rtol=0.1)


def test_an_impulse_under_the_minimum_gives_nothing():
    vehicle = Vehicle(ChaserSettings(min_impulse_ns=0.01), ephemeris_of(), 0, STATE, LEVEL)
    assert vehicle.advance(np.array([0.004, -0.006, 0]), NONE, 2.0)[0].tolist() == [0, -0.006, 0]


def test_pulses_hold_a_path_on_little_more_fuel_than_smooth_thrust():
    environment, used_ns = EnvironmentSettings(), []
    ephemeris, motion = ephemeris_of(LEO, environment), motion_of(LEO, environment)
    for chaser in (ChaserSettings(), ChaserSettings(min_impulse_ns=0.01)):
        vehicle = Vehicle(chaser, ephemeris, 0, STATE, Rotation.from_rotvec(AXIS).as_quat())
        controller, total_ns = ThrustController(SETTINGS, chaser, motion), 0
        for t_s in np.arange(0, 5000.0, 10):
            plan = Plan(t_s, COAST, at_rest(LEVEL), t_s + 10, False)
            given_n = vehicle.advance(controller.step(vehicle.state, plan), NONE, t_s + 10)[0]
            total_ns += 10 * np.abs(given_n).sum()
        assert_allclose(vehicle.state.r_hill_m, motion.coast(5000.0, STATE)[:3], atol=0.03)
        used_ns.append(total_ns)
    assert used_ns[1] < 1.3 * used_ns[0]


def test_unloading_bounds_the_wheels_holds_the_attitude_and_counts_as_delta_v():
    ephemeris = ephemeris_of()
    vehicle, track = Vehicle(ROUGH, ephemeris, 1, STATE, LEVEL), Track(ephemeris, ROUGH)
    controller, start = AttitudeController(SETTINGS, ROUGH, ephemeris), ephemeris.R_eci_hill(0.0)
    track.add(Truth(vehicle.state, NONE, NONE, None, None, vehicle.dump_nm))
    unloader, pushed_ns, shed_nms = Unloader(ROUGH), 0, np.zeros(3)
    for k, dt_s in enumerate([1.0] * 400 + [ROUGH.longest_step_s] * 100):
        plan = Plan(vehicle.t_s, COAST, at_rest(start.as_quat()), vehicle.t_s + dt_s, False)
        torque_nm = controller.step(vehicle.state, plan)
        dump_nm = unloader.step(vehicle.state, dt_s, torque_nm)
        given = vehicle.advance(PUSH_N * 0.1 * (k < 380), torque_nm, plan.next_s, dump_nm)
        track.add(Truth(vehicle.state, *given, None, None, vehicle.dump_nm))
        pushed_ns, shed_nms = pushed_ns + np.abs(given[0]).sum(), shed_nms + vehicle.dump_nm * dt_s
        assert np.linalg.norm(vehicle.wheels.body_nms) < 0.11
    now = ephemeris.R_eci_hill(vehicle.t_s) * Rotation.from_quat(vehicle.state.q_hill_chaser_xyzw)
    assert (start.inv() * now).magnitude() < 1e-5
    assert np.linalg.norm(shed_nms) > 0.3
    track.take()
    assert 100 * track.delta_v_mps - pushed_ns == pytest.approx(np.abs(shed_nms).sum() / 0.5, 0.05)
