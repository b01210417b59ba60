"""Lenses and moves, against their formulas and finite differences."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gnc_core.calibration import Calibration
from gnc_core.camera import Pinhole
from inspection_metric.photos.appearance import Appearance
from inspection_metric.registration.moves import Moves

MATRIX = np.array([[500.0, 0, 330], [0, 510, 235], [0, 0, 1]])


def distorted(model, k, x, y):
    r2 = x * x + y * y
    if model == "equidistant":
        angle = np.arctan(np.sqrt(r2))
        return np.array([x, y]) * angle * np.polyval([*k[::-1], 1], angle**2) / np.sqrt(r2)
    k1, k2, p1, p2, k3, k4, k5, k6 = (*k, 0, 0, 0)[:8]
    radial = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
    return x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y * radial + 2 * p2 * x * y + p1 * (
        r2 + 2 * y * y
    )


@pytest.mark.parametrize(
    ("model", "k"),
    [
        ("plumb_bob", (-0.2, 0.1, 0.002, -0.001, 0.03)),
        ("rational_polynomial", (0.4, 0.1, 0.002, -0.001, 0.03, 0.6, 0.05, 0.01)),
        ("equidistant", (-0.02, 0.01, -0.004, 0.001)),
    ],
)
def test_each_model_of_distortion_follows_its_formula(model, k):
    lens, pinhole = Calibration(640, 480, MATRIX, model, k), Pinhole(48, 32, 90)
    R_cam_view = Rotation.from_rotvec([0.1, -0.2, 0.3]).as_matrix()
    rays = pinhole.directions(np.argwhere(np.ones((32, 48)))[:, ::-1]) @ R_cam_view.T
    expected = np.transpose(distorted(model, k, *(rays[:, :2] / rays[:, 2:]).T)) * [500, 510] + [
        330,
        235,
    ]
    np.testing.assert_allclose(lens.project(rays), expected, atol=1e-6)
    np.testing.assert_allclose(
        lens.sources_px(pinhole, R_cam_view).reshape(-1, 2), expected, atol=1e-3
    )


def test_a_polynomial_does_not_fold_far_points_into_the_frame():
    lens, far = (
        Calibration(640, 480, MATRIX, "plumb_bob", (-0.25, 0, 0, 0, 0)),
        np.array([[2.0, 0, 1]]),
    )
    assert distorted("plumb_bob", lens.coefficients, 2.0, 0.0)[0] == 0
    assert not lens.contains(lens.project(far))[0]
    aside = Rotation.from_rotvec([0, np.arctan(2), 0]).as_matrix()
    assert not lens.contains(lens.sources_px(Pinhole(4, 4, 100), aside).reshape(-1, 2)).any()


@pytest.mark.parametrize("seed", range(5))
def test_moves_agree_with_finite_differences(seed):
    rng = np.random.default_rng(seed)
    R = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    moves, points = Moves((-8 * R[:, 2], R), rng.normal(size=3)), rng.normal(size=(9, 3))
    move, pinhole = 1e-6 * rng.normal(size=6), Pinhole(100, 100, 300)
    r, turned = moves.to(move)
    before, after = (points - moves.pose[0]) @ R, (points - r) @ turned
    flow_px = pinhole.project(after) - pinhole.project(before)
    np.testing.assert_allclose(moves.flow_px(before, 300) @ move, flow_px, atol=1e-7)
    error = np.r_[r - moves.pose[0], Rotation.from_matrix(turned @ R.T).as_rotvec()]
    np.testing.assert_allclose(moves.errors @ move, error, atol=1e-9)
    np.testing.assert_allclose(moves.toward(moves.to(1e4 * move)), 1e4 * move, atol=2e-4)


def test_an_appearance_keeps_the_two_sides_of_a_sheet_apart_and_survives_storing():
    appearance, rng = Appearance.blank(2.0, 0.2), np.random.default_rng(0)
    r_m, ones = rng.uniform(-0.5, 0.5, (20_000, 3)) * [1, 1, 0], np.ones(20_000)
    appearance.learn(r_m, 2 * ones.astype(int), 2 + r_m.T, ones)
    stored = Appearance.of_rows(appearance.cube_m, *appearance.rows())
    ratio, variance, weight = stored.at(0.8 * r_m[:50], np.full(50, 2))
    np.testing.assert_allclose(ratio, 2 + 0.8 * r_m[:50].T, atol=0.01)
    assert variance.max() < 0.002 and weight.min() > 10
    assert not stored.at(r_m[:50], np.full(50, 5))[2].any()
