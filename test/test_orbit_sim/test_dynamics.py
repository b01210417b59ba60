import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.spatial.transform import Rotation
from worlds import EARTH_M, ELLIPSE, LEO, MU, ephemeris_of, motion_of, two_body_relative

from gnc_core import rotations
from gnc_core.chaser import ChaserSettings
from gnc_core.clock import Clock
from gnc_core.orbits.elements import initial_state_eci
from gnc_core.orbits.ephemeris import EnvironmentSettings
from orbit_sim.vehicle import Vehicle

STATE = np.array([20.0, -30.0, 10.0, 0.02, -0.04, 0.03])
LEVEL, NONE = np.array([0.0, 0, 0, 1]), np.zeros(3)
CHASER = ChaserSettings()


def coast(vehicle, t_s):
    vehicle.advance(NONE, NONE, t_s)
    return vehicle.state.state_hill


@pytest.mark.parametrize("orbit", [LEO, ELLIPSE])
def test_truth_and_linear_model_match_two_body_gravity(orbit):
    ephemeris, motion = ephemeris_of(orbit), motion_of(orbit)
    t_s = np.linspace(100, ephemeris.period_s, 7)
    expected = two_body_relative(initial_state_eci(orbit.resolved(0)), STATE, t_s)
    vehicle = Vehicle(CHASER, ephemeris, 0, STATE, LEVEL)
    assert_allclose([coast(vehicle, t) for t in t_s], expected, atol=1e-4)
    # Linearising drops terms of separation^2 / radius, which reach centimetres in an orbit.
    assert_allclose(motion.coast(t_s, STATE), expected, atol=0.1)


def test_linear_model_is_clohessy_wiltshire_about_a_circular_orbit():
    n = np.sqrt(MU / (EARTH_M + 400e3) ** 3)
    A = np.zeros((6, 6))
    A[:3, 3:], A[3, 0], A[5, 2], A[3, 4], A[4, 3] = np.eye(3), 3 * n**2, -(n**2), 2 * n, -2 * n
    motion = motion_of()
    moved = motion.coast(4321.0, motion.constants(1234.0, STATE))
    assert_allclose(moved, expm(A * (4321 - 1234)) @ STATE, rtol=1e-6, atol=1e-6)


def test_linear_model_follows_the_truth_under_j2_drag_and_solar_pressure():
    environment = EnvironmentSettings(model_error=0)
    ephemeris, motion = ephemeris_of(LEO, environment), motion_of(LEO, environment)
    t_s = ephemeris.period_s
    truth = coast(Vehicle(CHASER, ephemeris, 0, STATE, LEVEL), t_s)
    assert_allclose(motion.coast(t_s, STATE + motion.drift(t_s).sum(axis=1)), truth, atol=0.05)
    # Drag D lowers the chaser, which then runs ahead by 3 D t^2 / 2.
    drag_mps2 = 0.5 * 3.73e-12 * (7669 - 465) ** 2 * environment.drag_m2pkg
    ahead_m = truth[1] - motion.coast(t_s, STATE)[1]
    assert ahead_m == pytest.approx(1.5 * drag_mps2 * t_s**2, rel=0.25)


@pytest.mark.parametrize("orbit", [LEO, ELLIPSE])
def test_closed_orbits_come_back(orbit):
    ephemeris, motion = ephemeris_of(orbit), motion_of(orbit)
    state = motion.coast(0.0, motion.closed_orbits(0.0, np.array([[30, 1.0, 40, 2.0]]))[0])
    after = coast(Vehicle(CHASER, ephemeris, 0, state, LEVEL), ephemeris.period_s)
    assert_allclose(after, state, atol=0.05)


def test_thrust_is_limited_per_axis_and_acts_in_body_axes():
    turned = Rotation.from_euler("z", 90, degrees=True).as_quat()
    vehicle = Vehicle(CHASER, ephemeris_of(), 0, np.zeros(6), turned)
    force_n, _ = vehicle.advance(np.array([50.0, 0, -1]), NONE, 1.0)
    assert_allclose(force_n, [2, 0, -1])
    assert_allclose(vehicle.state.state_hill[3:], [0, 0.02, -0.01], atol=1e-4)


def test_wheels_keep_their_limits_and_total_momentum():
    chaser = ChaserSettings(inertia_kgm2=((6, 0.5, 0), (0.5, 7, -0.3), (0, -0.3, 8)))
    vehicle, rng = Vehicle(chaser, ephemeris_of(), 0, STATE, LEVEL), np.random.default_rng(0)
    peak_nms = 0
    for k in range(60):
        before = vehicle.wheels.momentum_nms
        vehicle.advance(NONE, rng.normal([0.5, 0.1, 0], 0.5), k + 1.0)
        wheels = vehicle.wheels.momentum_nms
        assert np.abs(wheels - before).max() <= 0.2 + 1e-12
        peak_nms = max(peak_nms, np.abs(wheels).max())
        body = np.array(chaser.inertia_kgm2) @ vehicle.state.omega_chaser_radps
        assert_allclose(body + wheels @ np.array(chaser.wheel_axes) / 3**0.5, 0, atol=1e-9)
    assert peak_nms == pytest.approx(1.0)


def test_a_steady_torque_turns_the_chaser_by_half_alpha_t_squared():
    ephemeris = ephemeris_of()
    vehicle = Vehicle(CHASER, ephemeris, 0, STATE, LEVEL)
    vehicle.advance(NONE, np.array([0, 0.035, 0]), 10.0)
    R_eci_chaser = ephemeris.R_eci_hill(10.0) * Rotation.from_quat(vehicle.state.q_hill_chaser_xyzw)
    turn = (ephemeris.R_eci_hill(0.0).inv() * R_eci_chaser).as_rotvec()
    assert_allclose(turn, [0, 0.5 * 0.035 / 7 * 100, 0], atol=1e-7)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_quaternion_algebra_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    a, b, v = Rotation.random(None, rng), Rotation.random(None, rng), rng.normal(size=3)
    product = rotations.multiply(a.as_quat(), rotations.inverse(b.as_quat()))
    assert_allclose(rotations.rotate(product, v), (a * b.inv()).apply(v), atol=1e-12)
    assert_allclose(rotations.from_rotvec(v), Rotation.from_rotvec(v).as_quat(), atol=1e-12)
    start = rotations.unit(v)
    for end in (a.apply(start), -start):
        assert_allclose(rotations.rotate(rotations.shortest_arc(start, end), start), end, atol=1e-9)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from([0.01, 0.1, 0.3, 1.0, 7.0]), st.floats(0, 5e6))
def test_clock_times_survive_a_nanosecond_stamp(step_s, t_s):
    clock = Clock(step_s, step_s)
    low, high = clock.floor(t_s), clock.ceil(t_s)
    assert low - 2e-6 * step_s <= t_s <= high + 2e-6 * step_s
    assert high - low < 1.001 * step_s
    assert round(high * 1e9) / 1e9 == high == clock.ceil(high) == clock.floor(high)
