import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from render_helpers import EARTH_M, WHITE, clutter, from_above, lighting, plate, renderer
from scipy.spatial.transform import Rotation

from gnc_core.camera import Pinhole
from inspection_scene.load.settings import TargetSettings
from inspection_scene.load.target import load_target
from inspection_scene.model import Material
from inspection_scene.render.variant import newest_llvm

MIDDLE = np.s_[24:40, 24:40]
LLVM_15 = next(Path("/usr/lib").glob("*/libLLVM-15.so.1"), None)


@pytest.fixture(params=["llvm", "scalar"])
def variant(request):
    if request.param == "llvm":
        need_llvm()
    return request.param


def need_llvm():
    if newest_llvm(Path("/")) is None:
        pytest.skip("No recent LLVM")


def run_python(code, **environment):
    environment = {
        **os.environ,
        "PYTHONPATH": str(Path(__file__).parents[1] / "helpers"),
        **environment,
    }
    code = f"from render_helpers import *\n{code}"
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().split()


def test_white_plate_follows_lambert_and_the_eclipse(variant):
    camera = renderer([plate()], variant)
    frame = from_above(camera, lighting())
    assert (frame.dtype, frame.shape) == (np.float32, (64, 64, 3))
    assert_allclose(frame[MIDDLE], 0.9, rtol=0.002)
    assert frame[:15].max() < 1e-9
    for angle in np.radians([20, 40, 60]):
        frame = from_above(camera, lighting((np.sin(angle), 0, np.cos(angle))))
        assert_allclose(frame[MIDDLE], 0.9 * np.cos(angle), rtol=0.04)
    assert_allclose(from_above(camera, lighting(fraction=0.25))[MIDDLE], 0.225, rtol=0.002)
    assert from_above(camera, lighting(fraction=0.0)).max() == 0
    assert from_above(camera, lighting((0, 0, -1))).max() < 1e-9


def test_both_sides_and_coincident_sheets_are_lit(variant):
    flipped = ((0, 1, 0), (1, 0, 0))
    for parts in ([plate(axes=flipped)], [plate(), plate(axes=flipped), plate(half=0.7)]):
        assert_allclose(from_above(renderer(parts, variant), lighting())[MIDDLE], 0.9, rtol=0.002)


@pytest.mark.parametrize(
    ("width", "height", "size_m", "range_sizes"),
    [(96, 48, 0.1, 300), (50, 130, 1000.0, 2), (2048, 320, 30.0, 3)],
)
def test_markers_appear_where_the_pinhole_puts_them(variant, width, height, size_m, range_sizes):
    rng = np.random.default_rng(width)
    pinhole = Pinhole(width, height, 0.9 * max(width, height) * range_sizes)
    R_target_cam = Rotation.from_rotvec(rng.normal(size=3)).as_matrix()
    r_cam_m = -range_sizes * size_m * R_target_cam[:, 2]
    depth_m = size_m * (range_sizes + rng.uniform(-0.2, 0.2, (4, 1)))
    across = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]]) * rng.uniform(0.3, 0.38, (4, 2))
    points_m = depth_m * np.c_[across * (width, height) / pinhole.focal_px, np.ones(4)]
    half_m = 2.3 * range_sizes * size_m / pinhole.focal_px
    parts = [plate(r_cam_m + R_target_cam @ p, half_m, axes=R_target_cam.T[:2]) for p in points_m]
    camera = renderer(parts, variant, pinhole, bounces=1)
    frame = camera.radiance(r_cam_m, R_target_cam, lighting(-R_target_cam[:, 2]), 0)[..., 0]
    v, u = np.indices(frame.shape)
    for expected in pinhole.project(points_m):
        weight = frame * (np.hypot(u - expected[0], v - expected[1]) < 6)
        assert_allclose([np.average(w, weights=weight) for w in (u, v)], expected, atol=0.12)


@pytest.mark.parametrize("opacity", [1.0, 0.4])
def test_a_shadow_falls_where_geometry_says(variant, opacity):
    blind = Material("blind", (0, 0, 0), roughness=1.0, opacity=opacity)
    parts = [plate(half=2.5), plate((1.0, 0.5, 1.0), 0.25, blind)]
    camera = renderer(parts, variant, bounces=1, samples=16)
    frame = from_above(camera, lighting((1.5, 1, 1)))[:, :40, 0]
    shade = 1 - frame / np.median(frame)
    shade[shade < 0.05] = 0
    v, u = np.indices(shade.shape)
    # The shadow is 0.5 m square, about (-0.5, -0.5).
    assert_allclose([np.average(w, weights=shade) for w in (u, v)], [23.5, 39.5], atol=0.4)
    assert shade.sum() == pytest.approx(64 * opacity, rel=0.12)


def test_textures_are_srgb_upright_repeating_and_cut_by_alpha(variant):
    texels = np.uint8([[[255, 0, 0, 255], [0, 188, 0, 255]], [[0, 0, 255, 255], [255, 255, 0, 0]]])
    material = Material(
        "m", (1, 1, 0.5), roughness=1.0, color_texture=texels.repeat(8, 0).repeat(8, 1)
    )
    frame = from_above(
        renderer([plate(half=2.0, material=material, repeat=2)], variant), lighting()
    )
    expected = [[[1, 0, 0], [0, 0.5, 0]], [[0, 0, 0.5], [0, 0, 0]]]
    assert_allclose(frame[8::16, 8::16], 0.9 * np.tile(expected, (2, 2, 1)), atol=0.02)


def test_a_glint_appears_at_the_mirror_point(variant):
    metal = Material("metal", (0.9, 0.9, 0.9), metallic=1.0, roughness=0.1)
    camera = renderer([plate(half=2.0, material=metal)], variant)
    frame = from_above(camera, lighting((1.03, 0.53, 10)))[..., 0]
    assert np.unravel_index(frame.argmax(), frame.shape) == (23, 48)
    assert frame.max() > 100 > 1 > frame[50, 10]


def test_a_lit_wall_lights_the_floor_by_its_view_factor(variant):
    wall = plate((1, 0, 1), axes=((0, 1, 0), (0, 0, 1)))
    frame = from_above(renderer([plate(), wall], variant, samples=512), lighting((-1, 0, 0)))
    # Two squares that share an edge at a right angle have a view factor of 0.2. Burley's diffuse
    # term is brighter than Lambert's at a slant.
    assert frame[16:48, 16:48].mean() == pytest.approx(0.9 * 0.2, rel=0.12)


@pytest.mark.parametrize("altitude_m", [400e3, 2000e3, 20200e3, 35786e3])
def test_earthshine_matches_an_integral_over_the_globe(variant, altitude_m, tmp_path):
    Image.new("RGB", (4, 2), (149, 149, 149)).save(tmp_path / "grey.png")  # Albedo 0.3.
    camera = renderer([plate()], variant, sky=True, earth_texture=tmp_path / "grey.png", samples=64)
    index = np.arange(400_000) + 0.5
    z, azimuth = 1 - 2 * index / len(index), np.pi * (1 + 5**0.5) * index
    up = np.c_[np.sqrt(1 - z**2) * np.cos(azimuth), np.sqrt(1 - z**2) * np.sin(azimuth), z]
    for tilt, sun in [(0.0, (0, 0, -1)), (0.6, (0.3, 0.6, -1))]:
        r_earth_m = (EARTH_M + altitude_m) * np.array([np.sin(tilt), 0, np.cos(tilt)])
        light = lighting(sun, earth=r_earth_m)
        ray = r_earth_m + EARTH_M * up
        cosines = (up @ light.sun_target).clip(0) * (-(up * ray).sum(1)).clip(0) * ray[:, 2].clip(0)
        view_factor = 4 * EARTH_M**2 * np.mean(cosines / (ray**2).sum(1) ** 2)
        seen = from_above(camera, light)[MIDDLE].mean()
        assert seen == pytest.approx(0.9 * 0.3 * view_factor, rel=0.07)


def test_the_target_hides_the_earth_even_when_unlit(variant):
    frame = from_above(renderer([plate()], variant, sky=True), lighting(fraction=0.0))
    assert frame[MIDDLE].max() < 1e-6 and frame[:15].min() > 0.01


def test_llvm_agrees_with_mitsubas_own_path_tracer(monkeypatch):
    need_llvm()
    renderer([plate()], "llvm")  # Picks the LLVM before the next line imports Mitsuba.
    monkeypatch.setattr("inspection_scene.render.compiled._MAX_BOUNCED_RADIANCE", 1e9)
    light = lighting((0.5, -0.3, 0.8), earth=(7e6 * -0.8, 0, 7e6 * -0.6))
    frames = [
        from_above(renderer(clutter(), variant, sky=True, samples=1024, bounces=3), light)
        for variant in ("llvm", "scalar")
    ]
    llvm, scalar = (frame.reshape(16, 4, 16, 4, 3).mean(axis=(1, 3)) for frame in frames)
    assert np.sqrt(np.mean((llvm - scalar) ** 2)) < 0.008  # Two seeds of one differ by 0.005.
    assert llvm.mean() == pytest.approx(scalar.mean(), rel=0.003)


def test_a_frame_depends_on_its_arguments_alone(variant, tmp_path):
    light = "lighting((0.5, -0.3, 0.8), earth=(-7e6, 0, 0))"
    scene = "[*clutter(), plate((1, 1, 0), material=Material('coincident'))]"
    camera = renderer(eval(scene), variant, sky=True, samples=9)
    other = from_above(camera, lighting((0, 1, 1), 0.5), 3)
    from_above(renderer([plate(material=WHITE)], "scalar"), lighting())
    frame = from_above(camera, eval(light), 7)
    assert not np.array_equal(frame, from_above(camera, eval(light), 8))
    assert_array_equal(other, from_above(camera, lighting((0, 1, 1), 0.5), 3))
    run_python(
        f"import drjit\nframes = []\nfor threads in (1, 5):\n drjit.set_thread_count(threads)\n"
        f" camera = renderer({scene}, {variant!r}, sky=True, samples=9)\n"
        f" frames.append(from_above(camera, {light}, 7))\n"
        f"np.save({str(tmp_path / 'frames.npy')!r}, frames)"
    )
    assert_array_equal(np.load(tmp_path / "frames.npy"), [frame, frame])


def test_moving_the_camera_and_sun_records_no_new_kernel():
    need_llvm()
    camera = renderer(clutter(), "llvm", sky=True)
    for seed in range(3):
        from_above(camera, lighting((0, 1, 1)), seed)
    recordings = camera._tracer._replay.n_recordings
    for seed, light in enumerate([lighting(), lighting((1, 2, 3), 0.5), lighting(fraction=0.0)]):
        R_target_cam = Rotation.from_rotvec([seed, 0, 0]).as_matrix()
        camera.radiance(np.array([seed, 0, 9.0]), R_target_cam, light, seed)
    assert camera._tracer._replay.n_recordings == recordings


@pytest.mark.skipif(LLVM_15 is None, reason="No LLVM 15")
def test_an_old_llvm_falls_back_or_is_refused():
    printed = run_python(
        "camera = renderer([plate()], 'auto')\n"
        "print(camera.variant, from_above(camera, lighting())[32, 32, 0])\n"
        "try: renderer([plate()], 'llvm')\n"
        "except ValueError as error: print(type(error).__name__, error)",
        DRJIT_LIBLLVM_PATH=str(LLVM_15),
        CUDA_VISIBLE_DEVICES="",
    )
    assert printed[0] == "scalar_rgb" and float(printed[1]) == pytest.approx(0.9, abs=0.01)
    assert printed[2:4] == ["InputError", "render.variant"]


def test_the_newest_llvm_is_found_and_old_ones_are_not(tmp_path):
    folder = tmp_path / "usr/lib/x86_64-linux-gnu"
    folder.mkdir(parents=True)
    for name in ("libLLVM.so", "libLLVM-9.so.1", "libLLVM-15.so.1"):
        (folder / name).touch()
    (folder / "libLLVM-21.so").symlink_to("removed")
    assert newest_llvm(tmp_path) is None
    for name in ("libLLVM-19.so", "libLLVM.so.20.1"):
        (folder / name).touch()
    assert newest_llvm(tmp_path) == folder / "libLLVM.so.20.1"


def test_default_samples_leave_little_noise_in_sunlight_with_earthshine(variant):
    wall = plate((2, 0, 2), 2.0, axes=((0, 1, 0), (0, 0, 1)))
    camera = renderer([plate(half=2.0), wall], variant, sky=True)
    light = lighting((-0.5, 0.8, 0.6), earth=(0, -6.6e6, 1.5e6))
    frames = np.array([from_above(camera, light, seed)[MIDDLE] for seed in range(8)])
    assert frames.mean() > 1.1 * 0.9 * light.sun_target[2]  # The bounced light is there.
    assert frames.std(axis=0).mean() < 0.05 * frames.mean()


def test_the_filter_keeps_textures_sharp_in_bounced_light():
    need_llvm()
    stripes = np.uint8([[[255] * 3] * 8 + [[0] * 3] * 8] * 2)
    floor = plate(material=Material("m", (1, 1, 1), roughness=1, color_texture=stripes), repeat=8)
    camera = renderer([floor], "llvm", sky=True)
    row = from_above(camera, lighting((0, 0, -1), earth=(0, 0, 7e6)))[32, 20:44, 0].reshape(-1, 4)
    assert row[:, :2].min() > 5 * row[:, 2:].max() > 0


def test_the_iss_looks_the_same_in_both_variants(models):
    need_llvm()
    parts = load_target(TargetSettings(file=models / "iss.glb", size_m=5)).parts
    llvm, scalar = (
        from_above(renderer(parts, variant, samples=64), lighting((0.5, -0.3, 0.8)))
        for variant in ("llvm", "scalar")
    )
    assert llvm.mean() == pytest.approx(scalar.mean(), rel=0.05)
    assert np.corrcoef(llvm.clip(0, 1).ravel(), scalar.clip(0, 1).ravel())[0, 1] > 0.98
