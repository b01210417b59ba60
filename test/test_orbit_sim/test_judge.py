"""The judge against bars that are really painted, rendered and developed; and the true target."""

from dataclasses import replace

import numpy as np
import pytest
from render_helpers import lighting, plate, renderer
from scipy.spatial.transform import Rotation
from worlds import ephemeris_of

from gnc_core.camera import Camera, CameraSettings
from gnc_core.errors import InputError
from gnc_core.rotations import look_along
from inspection_scene.limits import LimitSettings
from inspection_scene.model import Material, Pois, TargetModel
from inspection_scene.rays import RayCaster
from inspection_scene.render.sensor import develop, linear_from_srgb
from inspection_scene.render.settings import RenderSettings
from inspection_scene.scene import Scene
from inspection_scene.surface.mark import place_marks
from orbit_sim.grading.grid import can_be_legible
from orbit_sim.grading.judge import MIN_CNR, contrast_to_noise
from orbit_sim.true_target import TruthSettings, true_target

BAR_M = 0.1
CAMERA = CameraSettings(width_px=64, height_px=64, fov_deg=20)
PINHOLE = Camera.from_settings(CAMERA).pinhole


def matte(albedo):
    return Material("matte", (albedo,) * 3, roughness=1.0)


def scene_of(parts, r_m=((0, 0, 0),), normals=((0, 0, 1),)):
    model, ids = TargetModel("test", tuple(parts), ""), np.zeros(len(r_m), int)
    pois = Pois(np.array(r_m, float), np.array(normals, float), ids, ids, ("",) * len(ids))
    limits = LimitSettings(feature_size_m=BAR_M).resolved(model.radius_m, 0.1)
    return Scene(model, RayCaster(model), pois, limits, Camera.from_settings(CAMERA))


def pose(range_m, tilt_deg, roll_deg=25.0):
    out = np.array([np.sin(np.radians(tilt_deg)), 0, np.cos(np.radians(tilt_deg))])
    roll = Rotation.from_euler("z", roll_deg, degrees=True).as_matrix()
    return range_m * out, look_along(-out) @ roll


def judged(parts=None, range_m=6.0, tilt_deg=10.0, sun=(0, 0, 1), **camera):
    parts, view = parts or [plate(material=matte(0.5))], pose(range_m, tilt_deg)
    radiance = renderer(parts, "auto", PINHOLE).radiance(*view, lighting(sun), 0)
    marks = place_marks(scene_of(parts), np.array([0]), *view)
    return contrast_to_noise(marks, radiance, CAMERA.model_copy(update=camera))[0]


def measured(range_m, tilt_deg, **camera):
    """Paint three bars, take 300 frames, and read the pixels nearest to their centre lines."""
    bars = [
        plate((x * BAR_M, 0, 1e-4), BAR_M / 2, matte(0.35), axes=((1, 0, 0), (0, 5, 0)))
        for x in (-2, 0, 2)
    ]
    tracer = renderer([plate(material=matte(0.5)), *bars], "auto", PINHOLE, samples=64)
    r_m, R_target_cam = pose(range_m, tilt_deg)
    rng, settings = np.random.default_rng(0), CAMERA.model_copy(update=camera)
    x, y = np.meshgrid(np.arange(-2, 3), np.linspace(-1.5, 1.5, 12), indexing="ij")
    lines_m, means, variances = BAR_M * np.c_[x.ravel(), y.ravel(), 0 * x.ravel()], [], []
    for seed in range(30):
        R = R_target_cam @ Rotation.from_rotvec(rng.normal(0, 0.01, 3)).as_matrix()
        radiance = tracer.radiance(r_m, R, lighting(), seed)
        u, v = np.rint(PINHOLE.project((lines_m - r_m) @ R)).astype(int).T
        levels = [linear_from_srgb(develop(radiance, settings, rng))[v, u] for _ in range(10)]
        means.append(np.mean(levels, axis=0).reshape(5, -1, 3).mean(axis=1))
        variances.append(np.var(levels, axis=0, ddof=1).mean(axis=0))
    stripes, sigma = np.mean(means, axis=0), np.sqrt(np.mean(variances, axis=0))
    return min(
        np.linalg.norm((stripes[gap] - stripes[bar]).clip(0) / sigma)
        for bar, gap in [(0, 1), (2, 1), (2, 3), (4, 3)]
    )


@pytest.mark.parametrize(
    ("range_m", "tilt_deg", "camera"),
    [
        (4, 10, {}),
        (6, 10, {"exposure_ev": -6}),
        (6, 10, {"blur_px": 1.8}),
        (6, 62, {}),
        (14, 10, {}),
        (6, 30, {"full_well_e": 500, "read_noise_e": 12}),
    ],
)
def test_judge_agrees_with_painted_bars(range_m, tilt_deg, camera):
    expected = measured(range_m, tilt_deg, **camera)
    assert judged(None, range_m, tilt_deg, **camera) == pytest.approx(expected, rel=0.15)


def test_judge_passes_a_good_view():
    assert judged() > 5 * MIN_CNR


@pytest.mark.parametrize(
    "fault",
    [
        {"exposure_ev": -9},
        {"sun": (0, 0, -1)},
        {"exposure_ev": 2},
        {"blur_px": 3},
        {"range_m": 20},
        {"tilt_deg": 75},
        {"tilt_deg": 170},
        {"range_m": 0.8},
        {"read_noise_e": 2000},
    ],
    ids=str,
)
def test_judge_fails_a_bad_view(fault):
    assert judged(**fault) < MIN_CNR


def test_a_hidden_or_shaded_bar_fails_but_a_narrow_part_does_not():
    def strip(x_m, z_m):
        return plate((x_m, 0, z_m), 0.06, matte(0.5), axes=((1, 0, 0), (0, 9, 0)))

    ground = plate(material=matte(0.5))
    assert judged([ground, strip(0.27, 0.5)], sun=(-1, 0, 0.5)) == 0
    assert judged([ground, strip(0.7, 0.5)], sun=(1, 0, 1)) < MIN_CNR
    assert judged([ground, strip(0.7, 0.5)], sun=(-1, 0, 1)) > MIN_CNR
    assert judged([strip(0, 0)]) > MIN_CNR


def test_only_a_face_that_the_sun_reaches_can_be_legible():
    ephemeris = ephemeris_of(orbits=0.02)
    sun = ephemeris.sun_target(0.0)
    sheet = plate(material=matte(0.5), axes=look_along(sun).T[:2])
    scene = scene_of([sheet], [(0, 0, 0)] * 2, [sun, -sun])
    render, dim = RenderSettings(sky=False), CAMERA.model_copy(update={"exposure_ev": -12})
    assert can_be_legible(scene, CAMERA, render, ephemeris).tolist() == [True, False]
    assert not can_be_legible(scene, dim, render, ephemeris).any()


def wing_and_body():
    wing = replace(plate((0, 3, 0), axes=((1, 0, 0), (0, 2, 0))), path="craft/wing")
    scene = scene_of([wing, plate()], [(1, 4, 0), (0.5, 0, 0)], [(0, 0, 1)] * 2)
    return scene.model, replace(scene.pois, part_id=np.array([0, 1]))


def test_a_turned_wing_carries_its_pois():
    model, pois = true_target(*wing_and_body(), TruthSettings(turn_parts=("wing",)), ephemeris_of())
    cos = np.sqrt(0.75)
    assert pois.r_target_m == pytest.approx(np.array([[cos, 4, -0.5], [0.5, 0, 0]]), abs=1e-5)
    assert pois.normal_target == pytest.approx(np.array([[0.5, 0, cos], [0, 0, 1]]), abs=1e-5)
    heights_m = (model.parts[0].vertices_m - pois.r_target_m[0]) @ pois.normal_target[0]
    assert heights_m == pytest.approx(0, abs=1e-5)


def test_a_stray_sheet_blocks_the_sun():
    ephemeris, (model, pois) = ephemeris_of(orbits=0.02), wing_and_body()
    sun = ephemeris.sun_target(0.0)
    true_model, _ = true_target(model, pois, TruthSettings(stray_size_m=1), ephemeris)
    assert true_model.classes == model.classes
    assert [RayCaster(m).blocked(0.1 * sun, sun)[0] for m in (model, true_model)] == [False, True]


@pytest.mark.parametrize("truth", [{"turn_parts": ("wnig",)}, {"stray_size_m": 50}])
def test_bad_truth_names_its_key(truth):
    with pytest.raises(InputError, match=f"truth.{next(iter(truth))}"):
        true_target(*wing_and_body(), TruthSettings(**truth), ephemeris_of())
