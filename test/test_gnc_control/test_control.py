import numpy as np
import pytest
from control_cases import AXIS, CHASER, COAST, LEVEL, NONE, SETTINGS, STATE, at_rest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation
from worlds import LEO, ephemeris_of, motion_of

from gnc_control.attitude import AttitudeController, attitude_law
from gnc_control.thrust import ThrustController, TrackingMpc
from gnc_core.chaser import ChaserSettings
from gnc_core.clock import Clock
from gnc_core.errors import SolveError
from gnc_core.messages import Plan, Shot
from gnc_core.orbits.ephemeris import EnvironmentSettings
from gnc_planning.slew import SlewLimits, SlewPlanner
from orbit_sim.vehicle import Vehicle


@pytest.mark.parametrize("planned", [True, False])
@pytest.mark.parametrize("angle_deg", [20, 180])
@pytest.mark.parametrize("wrong", [(0.7, 0.7, 0.7), (1.3, 1.3, 1.3), (1.3, 0.7, 1.0)])
def test_pointing_settles_with_the_inertia_30_percent_wrong(wrong, angle_deg, planned):
    ephemeris = ephemeris_of()
    true = ChaserSettings(inertia_kgm2=list(np.multiply(wrong, [6, 7, 8])))
    vehicle = Vehicle(true, ephemeris, 0, STATE, LEVEL)
    start = ephemeris.R_eci_hill(0.0)
    goal = start * Rotation.from_rotvec(np.radians(angle_deg) * AXIS)
    limits = SlewLimits.of(CHASER, Clock(1.0, 1.0))
    shot = Shot(0.0, limits.duration_s(np.radians(angle_deg)), goal.as_quat())
    slew = (
        SlewPlanner(limits).plan(0.0, start.as_quat(), shot) if planned else at_rest(goal.as_quat())
    )
    controller, errors_deg = AttitudeController(SETTINGS, CHASER, ephemeris), []
    for t_s in np.arange(shot.t_s + 40):
        torque_nm = controller.step(vehicle.state, Plan(t_s, COAST, slew, t_s + 1, False))
        vehicle.advance(NONE, torque_nm, t_s + 1)
        now = ephemeris.R_eci_hill(t_s + 1) * Rotation.from_quat(vehicle.state.q_hill_chaser_xyzw)
        errors_deg.append(np.degrees((goal.inv() * now).magnitude()))
    assert max(errors_deg[-30 if planned else -20 :]) < 0.2
    assert errors_deg[-1] < 0.01


def test_the_law_gives_the_closed_loop_of_the_paper():
    # With s = omega - omega_r, Eq. 9 makes J s' = (J omega) x s - K s, so s' J s decays at 2 k
    # when J is a sphere. omega_r here comes from Eq. 10, with Z inverted numerically.
    inertia, k, lam = 5 * np.eye(3), 0.5, 0.2
    spin, spin_up = np.array([0.01, 0.0, 0.02]), 0.1

    def reference(t):
        return Rotation.from_rotvec(spin * (t + spin_up * t**2 / 2)), spin * (1 + spin_up * t)

    def sliding(t, y):
        R_ref, omega_ref = reference(t)
        error = R_ref.inv() * Rotation.from_quat(y[:4])
        p = error.as_mrp()
        Z = ((1 - p @ p) * np.eye(3) + 2 * np.cross(np.eye(3), p) + 2 * np.outer(p, p)) / 4
        return y[4:] - error.inv().apply(omega_ref) + np.linalg.solve(Z, lam * p)

    def rates(t, y):
        R_ref, omega_ref = reference(t)
        q, omega = y[:4] / np.linalg.norm(y[:4]), y[4:]
        torque = attitude_law(
            q, omega, R_ref.as_quat(), omega_ref, spin * spin_up, inertia, k, lam, 9.0
        )
        q_rate = np.r_[q[3] * omega + np.cross(q[:3], omega), -q[:3] @ omega] / 2
        return np.r_[q_rate, torque / 5]

    start = np.r_[Rotation.from_rotvec(2.5 * AXIS).as_quat(), 0.05, 0.1, -0.02]
    end = solve_ivp(rates, (0, 6), start, rtol=1e-9, atol=1e-11).y[:, -1]
    shrink = np.linalg.norm(sliding(6, end)) / np.linalg.norm(sliding(0, start))
    assert shrink == pytest.approx(np.exp(-k * 6), rel=1e-5)


@pytest.mark.parametrize("step_s", [0.1, 1.0])
@pytest.mark.parametrize("seed", range(6))
def test_slews_arrive_within_every_limit(seed, step_s):
    rng = np.random.default_rng(seed)
    chaser = ChaserSettings(
        max_wheel_torque_nm=10 ** rng.uniform(-2, 0),
        max_torque_rate_nmps=10 ** rng.uniform(-2.5, 0),
    )
    limits = SlewLimits.of(chaser, Clock(step_s, step_s))
    planner, start = SlewPlanner(limits), Rotation.random(None, rng)
    for angle_rad in [0.0, 1e-3, *rng.uniform(0, 0.5, 3), np.pi]:
        goal = start * Rotation.from_rotvec(angle_rad * AXIS)
        slew = planner.plan(0.0, start.as_quat(), Shot(0.0, 1000.0, goal.as_quat()))
        omega = slew.omega_chaser_radps
        torque = np.diff(omega, axis=0) / step_s * [6, 7, 8]
        torque_rate = np.diff(torque, axis=0, prepend=0, append=0) / step_s
        assert np.degrees(np.linalg.norm(omega, axis=1).max()) <= 2
        assert (
            np.abs(torque @ np.linalg.pinv(chaser.allocation).T).max() <= chaser.max_wheel_torque_nm
        )
        assert np.abs(torque_rate).max() <= 1.01 * chaser.max_torque_rate_nmps
        flown = start * Rotation.from_rotvec(omega.sum(axis=0) * step_s)
        assert (goal.inv() * flown).magnitude() < 1e-6


def test_an_unlimited_slew_has_the_parabolic_rate_of_least_torque():
    limits = SlewLimits(0.01, 1.0, 1.0, Clock(1.0, 1.0))
    loose = SlewLimits(1.0, 1.0, 1.0, Clock(1.0, 1.0))
    object.__setattr__(loose, "duration_s", limits.duration_s)
    slew = SlewPlanner(loose).plan(
        0.0, LEVEL, Shot(0.0, 500.0, Rotation.from_rotvec(AXIS).as_quat())
    )
    span_s = slew.t_s[-1] - slew.t_s[0]
    x = (slew.t_s - slew.t_s[0]) / span_s
    assert_allclose(slew.omega_chaser_radps @ AXIS, 6 * x * (1 - x) / span_s, atol=0.07 / span_s)


def test_a_slew_with_too_little_time_is_refused():
    planner = SlewPlanner(SlewLimits.of(CHASER, Clock(1.0, 1.0)))
    with pytest.raises(SolveError):
        planner.plan(0.0, LEVEL, Shot(0.0, 20.0, Rotation.from_rotvec(AXIS).as_quat()))


def test_unconstrained_mpc_is_the_lqr_and_a_constrained_one_keeps_its_bound():
    mpc = TrackingMpc(SETTINGS, motion_of(), 1e-4)
    A, B, cost = mpc.A, mpc.B, np.eye(6)
    for _ in range(500):
        gain = np.linalg.solve(30 * np.eye(3) + B.T @ cost @ B, B.T @ cost @ A)
        cost = np.eye(6) + A.T @ cost @ (A - B @ gain)
    error = np.array([0.1, -0.2, 0.05, 1e-3, 0, -1e-3])
    expected = -gain @ (error * np.repeat([1, mpc.node_s], 3)) / mpc.node_s**2
    assert_allclose(mpc.accel_hill_mps2(error), expected, rtol=1e-3, atol=1e-9)
    assert np.abs(mpc.accel_hill_mps2(1000 * error)).max() == pytest.approx(1e-4, rel=0.01)


def test_thrust_control_removes_an_offset_under_disturbances_it_half_knows():
    environment = EnvironmentSettings()
    ephemeris, motion = ephemeris_of(LEO, environment), motion_of(LEO, environment)
    turned = Rotation.from_rotvec(AXIS).as_quat()
    vehicle = Vehicle(CHASER, ephemeris, 0, STATE + np.array([1, -1, 1, 0, 0, 0]), turned)
    controller = ThrustController(SETTINGS, CHASER, motion)
    for t_s in np.arange(0, 2300.0, 46):
        force_n = controller.step(vehicle.state, Plan(t_s, COAST, at_rest(LEVEL), t_s + 46, False))
        vehicle.advance(force_n, NONE, t_s + 46)
    assert_allclose(vehicle.state.r_hill_m, motion.coast(2300.0, STATE)[:3], atol=0.005)
