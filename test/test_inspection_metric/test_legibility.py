"""The shipped `legibility` against the judge, on a target that it never saw; and its training."""

import subprocess
import sys

import numpy as np
import pytest
from report_helpers import cube_mission

from gnc_core.camera import CameraSettings, brightness
from inspection_metric.legibility.expectation import Expectation
from inspection_metric.legibility.metric import SHIPPED_WEIGHTS, LegibilityMetric, gated
from inspection_metric.legibility.tiles import EDGE_TILES, FLAT_TILES, describe_tiles
from inspection_metric.settings import MetricSettings
from inspection_scene.render.sensor import develop
from orbit_sim.grading.judge import MIN_CNR, contrast_to_noise
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.runner import run
from sunward.sides.together import Sides
from sunward.training.legibility_data import looks
from sunward.training.scenes import training_scenes

SURE = MetricSettings().min_probability


@pytest.fixture(scope="module")
def frames():
    shots = list(looks(*training_scenes(1, seed=7, wrong=False), 30, np.random.default_rng(7)))
    metrics = {look.scene: LegibilityMetric(look.scene, MetricSettings()) for look in shots[::10]}
    return [(look, metrics[look.scene]) for look in shots]


def graded(frames, **camera):
    """Return nu, the probability, the verdict and the brightness of every POI."""
    settings, rng, rows = CameraSettings(**camera), np.random.default_rng(0), []
    for look, metric in frames:
        image = develop(look.radiance, settings, rng)
        rows.append(
            [
                metric.score(look.views, image, look.uv_px),
                metric.probability(look.views, image),
                contrast_to_noise(look.marks, look.radiance, settings) >= MIN_CNR,
                brightness(image, look.uv_px),
            ]
        )
    return np.hstack(rows)


def test_it_admits_most_legible_views_and_few_others(frames):
    nu, probability, legible, _ = graded(frames)
    assert legible[nu > 0].mean() >= 0.98
    assert (nu > 0)[legible == 1].mean() >= 0.7
    assert probability.mean() == pytest.approx(legible.mean(), abs=0.05)


@pytest.mark.parametrize(
    "fault",
    [{"exposure_ev": -5}, {"exposure_ev": 4}, {"blur_px": 2}, {"read_noise_e": 200}],
    ids=str,
)
def test_it_sees_a_fault_that_it_is_not_told_of(frames, fault):
    spoilt = graded(frames)[2] == 1
    nu, probability, legible, level = graded(frames, **fault)
    spoilt &= legible == 0
    assert spoilt.sum() > 20
    assert (probability[spoilt] >= SURE).mean() <= 0.1
    assert np.sum((nu > 0) & (legible == 0)) <= 0.1 * np.sum(nu > 0)
    assert not nu[level < 0.05].any()


@pytest.mark.parametrize("fault", [{"exposure_ev": -12}, {"blur_px": 8}], ids=str)
def test_a_ruined_camera_admits_nothing_illegible(frames, fault):
    _, probability, legible, _ = graded(frames, **fault)
    assert legible.mean() < 0.5 and legible[probability >= SURE].all()


@pytest.mark.parametrize("code", [0, 255])
def test_the_network_itself_refuses_a_black_or_white_frame(frames, code):
    for look, metric in frames:
        image = np.full(look.radiance.shape, code, np.uint8)
        assert metric.probability(look.views, image).max() < SURE


def test_nu_needs_both_the_probability_and_the_brightness():
    nu = gated(np.array([0.99, 0.99, 0.9]), np.array([0.5, 0.04, 0.5]), MetricSettings())
    assert nu.tolist() == [0.99, 0, 0]


def test_the_forecast_tells_good_views_from_bad(frames):
    forecast = np.concatenate([metric.forecast(look.views) for look, metric in frames])
    nu = graded(frames)[0]
    assert nu[forecast > 0.6].mean() > 0.6
    assert nu[forecast < 0.2].mean() < 0.2


@pytest.mark.parametrize("shape", [(32, 32), (33, 500), (1024, 700)])
def test_any_frame_gives_the_same_tiles(shape):
    tiles = describe_tiles(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8))
    assert len(tiles) == EDGE_TILES + FLAT_TILES
    assert np.isfinite(tiles).all()


def test_the_weights_are_small_and_fly_without_torch_or_the_simulator():
    assert SHIPPED_WEIGHTS.stat().st_size < 5e6
    code = (
        "import sys, inspection_metric.legibility.metric;"
        "sys.exit(bool({'torch', 'orbit_sim'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_run_records_the_verdicts_on_the_true_camera(tmp_path):
    def flown(metric):
        settings = {"metric": metric, "duration_orbits": 0.1, "pois.count": 40, "seed": 100}
        settings |= {"truth.defocus_px": 8, "record.bag": False, "record.report": False}
        return run(load_mission("leo", settings), tmp_path / metric)

    blind = flown("geometric")
    assert blind.summary["inspected"] > blind.summary["legible"] == 0
    assert all(poi["legible"] == (0 if poi["inspected"] else None) for poi in blind.pois)
    assert flown("legibility").summary["inspected"] == 0


def test_training_writes_weights_that_fly(tmp_path):
    pytest.importorskip("torch")
    from sunward.legibility_training import train

    train(tmp_path / "w.onnx", targets=1, frames=6, epochs=40)
    seen = list(looks(*training_scenes(0, seed=100, wrong=False), 6, np.random.default_rng(0)))
    metric = LegibilityMetric(seen[0].scene, MetricSettings(), tmp_path / "w.onnx")
    _, probability, legible, _ = graded([(look, metric) for look in seen])
    assert probability[legible == 1].mean() > probability[legible == 0].mean() + 0.2


def test_with_no_sky_the_forecast_expects_no_earthshine(tmp_path):
    def expected_light(sky):
        scene = Sides(resolve(cube_mission(tmp_path, **{"render.sky": sky}))).flight.scene
        ids, normals = np.arange(6), scene.pois.normal_target
        views = scene.describe(ids, ids, np.full(6, 5.0), normals, -normals, np.ones(6))
        return Expectation(scene)(views)[0]

    shone_on, dark = expected_light(True), expected_light(False)  # The Sun is behind each face.
    assert shone_on.max() > 10 * shone_on.min()
    assert dark == pytest.approx(shone_on.min())
