import numpy as np
import pytest

from gnc_core.camera import CameraSettings
from inspection_scene.render.sensor import develop, linear_from_srgb

QUIET = {"full_well_e": 1e9, "read_noise_e": 0}


def shoot(radiance, seed=0, **settings):
    return develop(np.float32(radiance), CameraSettings(**settings), np.random.default_rng(seed))


def flat(value):
    return np.full((128, 128, 3), value)


@pytest.mark.parametrize(
    ("radiance", "ev", "code"),
    [(0, 0, 0), (0.001, 0, 3), (0.18, 0, 118), (0.9, 0, 243), (0.25, 1, 188), (1e6, 20, 255)],
)
def test_exposure_clipping_and_published_srgb_values(radiance, ev, code):
    frame = shoot(flat(radiance), exposure_ev=ev, **QUIET)
    assert frame.dtype == np.uint8 and np.median(frame) == code


def test_decoding_inverts_developing():
    codes = np.arange(256, dtype=np.uint8).reshape(16, 16, 1).repeat(3, axis=2)
    np.testing.assert_array_equal(shoot(linear_from_srgb(codes), blur_px=0, **QUIET), codes)


@pytest.mark.parametrize(("level", "read_e"), [(0.05, 0), (0.5, 0), (0.2, 30)])
def test_variance_is_shot_plus_read_noise(level, read_e):
    electrons = 1000 * linear_from_srgb(shoot(flat(level), full_well_e=1000, read_noise_e=read_e))
    assert electrons.mean() == pytest.approx(1000 * level, rel=0.005)
    assert electrons.var() == pytest.approx(1000 * level + read_e**2, rel=0.04)
    assert abs(np.corrcoef(electrons[1:].ravel(), electrons[:-1].ravel())[0, 1]) < 0.02


@pytest.mark.parametrize("blur_px", [1.0, 4.0])
def test_blur_has_its_width_and_keeps_the_light(blur_px):
    line = flat(0.0)
    line[:, 64, 0] = 2
    frame = linear_from_srgb(shoot(line, blur_px=blur_px, **QUIET))
    profile = frame[64, :, 0]
    assert profile.sum() == pytest.approx(2, rel=0.01) and frame[..., 1:].max() == 0
    width_px = np.sqrt(np.average((np.arange(128) - 64) ** 2, weights=profile))
    assert width_px == pytest.approx(blur_px, rel=0.03)


def test_a_seed_repeats_and_the_radiance_is_left_alone():
    radiance = np.float32(flat(0.3))
    assert np.array_equal(shoot(radiance, 1, blur_px=0), shoot(radiance, 1, blur_px=0))
    assert not np.array_equal(shoot(radiance, 1), shoot(radiance, 2))
    assert np.all(radiance == np.float32(0.3))
