"""The testbed's conversions, each against an oracle of its own."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import fsolve
from scipy.spatial.transform import Rotation
from worlds import ELLIPSE, LEO, ephemeris_of, motion_of

from gnc_core.camera import Camera, CameraSettings
from gnc_core.chaser import ChaserSettings
from gnc_core.errors import InputError
from gnc_core.messages import State
from gnc_ros import convert
from gnc_ros.wire import header, msgs
from orbit_sim.vehicle import Vehicle
from sunward.mission.file import load_mission
from testbed_bridge.actuators import Actuators
from testbed_bridge.body import Body
from testbed_bridge.camera import RealCamera, rgb_pixels
from testbed_bridge.px4.frames import pose_enu, setpoint_frd
from testbed_bridge.scaling import Scaling
from testbed_bridge.settings import TestbedSettings
from testbed_bridge.tracker import Tracker

LEVEL = np.array([0.0, 0, 0, 1])
ATMOS = load_mission("atmos").testbed
CAMERA = Camera.from_settings(CameraSettings(width_px=128, height_px=96, fov_deg=40))


@pytest.mark.parametrize("orbit", [LEO, ELLIPSE])
def test_the_flyer_moves_as_the_simulated_chaser_does(orbit):
    testbed = TestbedSettings(planar=False, inertia_kgm2=(0.2, 0.3, 0.4), mock_up_m=(0.3, 0.1, 0))
    chaser, ephemeris = ChaserSettings(), ephemeris_of(orbit)
    scaling = Scaling(testbed, chaser, ephemeris, motion_of(orbit))
    q = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_quat()
    body = Body(np.array([1.0, 0.8, 0.4]), np.array([0.03, -0.02, 0.01]), q, np.full(3, 0.05))
    start = scaling.to_orbit(0.0, body)
    vehicle = Vehicle(chaser, ephemeris, 0, start.state_hill, start.q_hill_chaser_xyzw)
    body = replace(body, omega_radps=body.omega_radps - 40 * start.omega_chaser_radps)
    force_n, none = np.array([0.004, -0.003, 0.002]), np.zeros(3)
    for k in range(2000):
        middle = body.after(0.005, scaling.wrench(0.4 * k, body, force_n, none), testbed)
        body = body.after(0.01, scaling.wrench(0.4 * k + 0.2, middle, force_n, none), testbed)
    vehicle.advance(force_n, none, 800.0)
    flown = scaling.to_orbit(800.0, body)
    assert np.linalg.norm(vehicle.state.r_hill_m - start.r_hill_m) > 20
    assert_allclose(flown.r_hill_m, vehicle.state.r_hill_m, atol=0.02)
    assert abs(flown.q_hill_chaser_xyzw @ vehicle.state.q_hill_chaser_xyzw) > 1 - 1e-7


def track(stamp_of, spoil=lambda t_s, r_m: r_m):
    """Return the worst errors in following a circle, with 50 ms latency, jitter and dropouts."""
    tracker, rng, worst = Tracker(TestbedSettings()), np.random.default_rng(0), np.zeros(3)

    def truth(t_s):
        return np.array([np.cos(0.1 * t_s), np.sin(0.1 * t_s), 0])

    for t_s in np.arange(0.01, 6, 0.01):
        now_s = 500 + t_s + 0.05 + rng.uniform(0, 0.009)
        if rng.random() > 0.05:
            q = Rotation.from_rotvec([0, 0, 0.7 * t_s]).as_quat() * rng.choice([-1, 1])
            tracker.measure(
                now_s, stamp_of(t_s), spoil(t_s, truth(t_s) + rng.normal(0, 3e-4, 3)), q
            )
        if t_s > 2:
            body, true_s = tracker.at(now_s), now_s - 500
            errors = body.r_m - truth(true_s), body.v_mps - 0.1 * truth(true_s + 5 * np.pi)
            worst = np.maximum(
                worst, [*np.linalg.norm(errors, axis=1), abs(body.omega_radps[2] - 0.7)]
            )
            assert not tracker.objection(now_s)
    return worst


@pytest.mark.parametrize("jump_s", [0.0, 86400.0, -86400.0])
def test_the_filter_makes_up_for_latency_whatever_the_senders_clock_does(jump_s):
    # Ignoring the latency would cost 5 mm.
    assert np.all(track(lambda t_s: 1.7e9 + t_s + jump_s * (t_s > 4)) < [0.002, 0.006, 0.03])


def test_the_filter_takes_unstamped_poses_and_ignores_a_leap():
    worst = track(lambda _: 0.0, lambda t_s, r_m: r_m + 0.5 * (4 < t_s < 4.1))
    assert np.all(worst < [0.003, 0.008, 0.05])


@pytest.mark.parametrize(
    ("stamp_s", "q", "cause"),
    [
        (1.0, LEVEL, "no fresh"),
        (None, np.zeros(4), "length one"),
        (None, Rotation.from_euler("x", 90, degrees=True).as_quat(), "z must be up"),
    ],
)
def test_a_frozen_or_malformed_pose_is_not_used(stamp_s, q, cause):
    tracker = Tracker(TestbedSettings())
    for t_s in np.arange(0.01, 1.5, 0.01):
        good = t_s < 1
        assert not (0.5 < t_s < 1 and tracker.objection(t_s))
        tracker.measure(t_s, t_s if good else stamp_s or t_s, np.ones(3), LEVEL if good else q)
    assert cause in tracker.objection(1.5)


def test_duty_cycles_give_the_wrench_on_px4s_layout_with_no_short_pulse():
    corners_frd = 0.12 * np.array(
        [(-1, -1), (1, -1), (-1, 1), (1, 1), (1, -1), (1, 1), (-1, -1), (-1, 1)]
    )
    fx, fy = 1.4 * np.array([(1, 0), (-1, 0)] * 2 + [(0, 1), (0, -1)] * 2).T
    layout_flu = np.array([fx, -fy, -(corners_frd[:, 0] * fy - corners_frd[:, 1] * fx)])
    rng = np.random.default_rng(1)
    for size in (0.01, 0.1, 0.6):
        actuators, wanted = Actuators(ATMOS), size * rng.uniform(-1, 1, 6) * np.repeat([2, 0.15], 3)
        duties = np.array([actuators.give(wanted).duty for _ in range(300)])
        assert np.all((duties == 0) | ((duties >= 0.05) & (duties <= 1)))
        assert_allclose(layout_flu @ duties.mean(axis=0), wanted[[0, 1, 5]], atol=1e-3)
    large = Actuators(ATMOS).give(np.array([30.0, 40, 50, 1, 1, -1]))
    assert_allclose(large.wrench, [1.2, 1.6, 0, 0, 0, -0.15])
    assert_allclose(layout_flu @ large.duty, [1.2, 1.6, -0.15], atol=1e-3)


def test_px4_conversions_agree_with_rotation_matrices():
    R_enu_ned, R_frd_flu = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]]), np.diag([1, -1, -1])
    for R_ned_frd in Rotation.random(20, random_state=2):
        r_m, q = pose_enu(1, np.array([1.0, 2, 3]), np.roll(R_ned_frd.as_quat(), 1))
        expected = R_enu_ned @ R_ned_frd.as_matrix() @ R_frd_flu
        assert_allclose(Rotation.from_quat(q).as_matrix(), expected, atol=1e-12)
    assert_allclose(r_m, [2, 1, -3])
    assert np.isnan(pose_enu(2, np.ones(3), np.array([1.0, 0, 0, 0]))[0]).all()
    assert_allclose(setpoint_frd(np.array([1.5, 0.3, 0]), 3.0), [0.5, -0.1, 0])
    assert_allclose(setpoint_frd(np.array([6, 0, 3.0]), 3.0), [1, 0, -0.5])
    assert setpoint_frd(np.array([1, np.nan, 0]), 3.0) == [0, 0, 0]


def image_of(pixels, encoding="rgb8", padding=0):
    rows = np.pad(pixels.reshape(len(pixels), -1), ((0, 0), (0, padding)), constant_values=77)
    return msgs.Image(header(0, ""), *pixels.shape[:2], encoding, 0, rows.shape[1], rows.ravel())


def info_of(model="plumb_bob", d=(), **changes):
    k = np.array([500.0, 0, 330, 0, 520, 235, 0, 0, 1])
    base = replace(convert.camera_info(0.0, CAMERA.pinhole), width=640, height=480, k=k)
    return replace(base, distortion_model=model, d=np.array(d, float), **changes)


def state_at(y_m=0.0, yaw_rad=0.0):
    q, zero = Rotation.from_rotvec([0, 0, yaw_rad]).as_quat(), np.zeros(3)
    return State(0.0, np.array([-10.0, y_m, 0]), q, zero, zero, LEVEL, zero)


def spot(width, height, u, v):
    rows, columns = np.indices((height, width))
    return (255 * np.exp(-((columns - u) ** 2 + (rows - v) ** 2) / (width / 75) ** 2)).astype(
        np.uint8
    )


def centroid(picture):
    weights = picture[..., 0] / picture[..., 0].sum()
    return [np.sum(weights * axis) for axis in np.indices(weights.shape)[::-1]]


def test_each_encoding_gives_the_same_pixels_with_padded_rows():
    rgb = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
    assert np.array_equal(rgb_pixels(image_of(rgb, "rgb8", 3)), rgb)
    assert np.array_equal(rgb_pixels(image_of(rgb[..., ::-1], "bgr8", 11)), rgb)
    assert np.array_equal(rgb_pixels(image_of(rgb[..., 0], "mono8", 1)), rgb[..., [0, 0, 0]])


def brown(z, k1, k2, p1, p2, k3, k4=0, k5=0, k6=0):
    """Brown's model on the complex plane."""
    s, p = abs(z) ** 2, complex(p2, p1)
    ratio = (1 + k1 * s + k2 * s**2 + k3 * s**3) / (1 + k4 * s + k5 * s**2 + k6 * s**3)
    return z * ratio + 2 * p * s + p.conjugate() * z**2


def fisheye(z, *d):
    theta = np.arctan(abs(z))
    return z / abs(z) * (theta + sum(k * theta ** (2 * i + 3) for i, k in enumerate(d)))


@pytest.mark.parametrize(
    ("model", "d", "lens", "binning"),
    [
        ("plumb_bob", (-0.4, 0.2, 0.02, -0.03, 0.5), brown, 1),
        ("plumb_bob", (-0.4, 0.2, 0.02, -0.03, 0.5), brown, 2),
        ("rational_polynomial", (0.3, 0.2, 0.01, 0.02, 0.1, 0.8, 0.5, 0.3), brown, 1),
        ("equidistant", (-0.3, 0.4, 0.2, 0.1), fisheye, 1),
    ],
)
def test_a_spot_lands_where_an_ideal_lens_would_put_it(model, d, lens, binning):
    seen = complex((460 - 330) / 500, (150 - 235) / 520)
    ideal = fsolve(lambda xy: np.array([lens(complex(*xy), *d) - seen]).view(float), [0.2, -0.1])
    camera, (u, v) = RealCamera(CAMERA), (np.array([460, 150]) + 0.5) / binning - 0.5
    camera.info = info_of(model, d, binning_x=binning, binning_y=binning)
    camera.add(0.0, state_at(), image_of(spot(640 // binning, 480 // binning, u, v), "mono8"))
    camera.check()
    expected_px = np.array([63.5, 47.5]) + 64 / np.tan(np.radians(20)) * ideal
    assert_allclose(centroid(camera.picture(0.0, state_at())), expected_px, atol=0.15)


def test_the_nearest_frame_is_taken_and_the_motion_since_is_removed():
    camera, black = RealCamera(CAMERA), image_of(np.zeros((480, 640), np.uint8), "mono8")
    camera.info = info_of()
    # From 0.2 m to the left and turned 0.03 rad to the left, the target is to the right.
    target = image_of(spot(640, 480, 330 + 500 * np.tan(0.03 + np.arctan(0.02)), 235), "mono8")
    for exposed_s, image in ((0.8, black), (0.96, target), (1.1, black)):
        camera.add(exposed_s, state_at(0.2, 0.03), image)
    assert_allclose(centroid(camera.picture(1.0, state_at())), [63.5, 47.5], atol=0.15)


@pytest.mark.parametrize(
    ("info", "image", "cause"),
    [
        ({}, {"encoding": "bayer_rggb8"}, "rgb8, bgr8, mono8"),
        ({}, {"step": 100}, "does not match"),
        ({"width": 1280}, {}, "is for 1280x480"),
        ({"k": np.zeros(9)}, {}, "Calibrate"),
        ({"model": "double_sphere"}, {}, "plumb_bob"),
        ({"k": np.array([2000.0, 0, 320, 0, 2000, 240, 0, 0, 1])}, {}, "camera.fov_deg"),
    ],
)
def test_a_camera_that_cannot_serve_is_refused(info, image, cause):
    camera, fields = RealCamera(CAMERA), {k: v for k, v in info.items() if k != "model"}
    camera.info = replace(info_of(info.get("model", "")), **fields)
    camera.add(0.0, state_at(), replace(image_of(np.zeros((480, 640, 3), np.uint8)), **image))
    with pytest.raises(InputError, match=cause):
        camera.check()
