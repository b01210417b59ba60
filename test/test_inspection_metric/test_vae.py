"""The learned metric: its patches, forecast, weights file, loss and training."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import map_coordinates

from gnc_core.camera import brightness
from gnc_core.errors import InputError
from gnc_core.views import Views
from inspection_metric.forecast import Forecast
from inspection_metric.patches import cut_patches, resample, well_lit
from inspection_metric.settings import MetricSettings
from inspection_metric.vae.metric import SHIPPED_WEIGHTS, VaeMetric
from inspection_metric.vae.reading import Reading
from inspection_metric.weights import Weights, save_weights
from inspection_scene.render.sensor import develop
from sunward import runner
from sunward.dataset import Studio, render_patches, vote
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides
from sunward.training import train as training
from sunward.training.trained import cached_weights, weights_of

TINY = {"metric": "vae", "training.orbits": 5, "training.frames": 6, "training.epochs": 1}


@pytest.fixture(scope="module")
def gateway():
    return Sides(resolve(load_mission("leo", TINY))).flight


@pytest.fixture(scope="module")
def frames(gateway):
    rng, studio = np.random.default_rng(0), Studio(gateway, 100)
    shots = [shot for orbit in range(5) for shot in studio.shots(orbit)]
    return [(shot, develop(shot.radiance, gateway.mission.camera, rng)) for shot in shots]


@pytest.fixture
def box(tmp_path, monkeypatch):
    monkeypatch.setenv("SUNWARD_CACHE", str(tmp_path / "cache"))
    trimesh.creation.box([8, 5, 3]).export(tmp_path / "box.glb")
    small = {"camera.width_px": 64, "camera.height_px": 64, "render.variant": "scalar"}
    small |= {"limits.feature_size_m": 0.1, "limits.max_range_m": 30}
    return TINY | small | {"target.file": tmp_path / "box.glb", "pois.count": 10}


def random_views(rng, count):
    def directions(lowest_z):
        z, angle = rng.uniform(lowest_z, 1, count), rng.uniform(0, 2 * np.pi, count)
        return np.c_[np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z]

    return Views(
        sample=np.zeros(count, int),
        poi_id=np.arange(count),
        class_id=rng.integers(2, size=count),
        range_m=rng.uniform(10, 100, count),
        normal=np.tile([0.0, 0, 1], (count, 1)),
        to_camera=directions(0.35),
        to_sun=directions(0),
        sun_fraction=1.0 * (rng.random(count) < 0.7),
        unshadowed=rng.random(count) < 0.7,
    )


def test_patches_match_scipy_also_past_the_frames_edge():
    rng = np.random.default_rng(0)
    image = rng.integers(256, size=(90, 120, 3), dtype=np.uint8)
    uv_px, side_px = rng.uniform(0, [119, 89], (12, 2)), rng.uniform(5, 64, 12)
    for patch, (u, v), side in zip(resample(image, uv_px, side_px), uv_px, side_px, strict=True):
        steps = (np.arange(64) - 31.5) * side / 64
        grid = np.meshgrid(v + steps, u + steps, indexing="ij")
        expected = map_coordinates(image[..., 1].astype(float), grid, order=1, mode="mirror")
        assert_allclose(patch[..., 1], expected, atol=0.51)


def test_a_shrunk_patch_is_the_mean_of_its_pixels():
    image = np.random.default_rng(0).integers(256, size=(192, 192, 3), dtype=np.uint8)
    patch = resample(image, np.array([[95.5, 95.5]]), np.array([192.0]))[0]
    assert_allclose(patch, image.reshape(64, 3, 64, 3, 3).mean(axis=(1, 3)), atol=0.51)


@pytest.mark.parametrize("range_m", [12.0, 40.0])
def test_a_patch_spans_the_same_metres_at_any_range(gateway, range_m):
    scene, (v, u) = gateway.scene, np.mgrid[:256, :256]
    off_axis_m = np.hypot(u - 128, v - 128) / 128 * np.tan(np.radians(10)) * range_m
    disc = np.dstack([255 * (off_axis_m < scene.patch_size_m / 3)] * 3).astype(np.uint8)
    views = replace(random_views(np.random.default_rng(0), 1), range_m=np.array([range_m]))
    patch = cut_patches(scene, views, disc, np.array([[128.0, 128.0]]))
    assert patch.mean() / 255 == pytest.approx(np.pi / 9, abs=0.02)


def test_the_forecast_recovers_a_known_law_and_is_zero_without_sun():
    def law(views):
        light = views.sun_fraction * views.unshadowed
        return light * views.to_sun[:, 2] * (1 - views.range_m / 200) / (1 + views.class_id)

    rng = np.random.default_rng(1)
    seen, new = random_views(rng, 100_000), random_views(rng, 2000)
    forecast = Forecast.fit(seen, 1.0 * (rng.random(len(seen)) < law(seen)), 2, 100.0)(new)
    lit = law(new) > 0
    assert np.abs(forecast - law(new))[lit].mean() < 0.04
    assert not forecast[~lit].any()


def test_nu_needs_the_right_class_and_that_classs_threshold():
    reading = Reading(np.array([0, 1, 1, 1]), np.array([0.6, 0.9, 0.6, 0.8]))
    assert_array_equal(reading.nu(np.array([0, 0, 1, 1]), np.array([0.5, 0.7])), [0.6, 0, 0, 0.8])


def test_shipped_weights_accept_lit_patches_and_no_dark_ones(gateway, frames):
    metric, lit, expected = gateway.metric("vae"), [], []
    for shot, image in frames:
        nu, level = metric.score(shot.views, image, shot.uv_px), brightness(image, shot.uv_px)
        assert not nu[(level < 0.05) | (shot.views.sun_fraction == 0)].any()
        lit += list(nu[well_lit(shot.views, level)])
        expected += list(metric.forecast(shot.views)[well_lit(shot.views, level)])
    assert len(lit) > 200 and np.mean(np.array(lit) > 0.4) > 0.8
    assert np.mean(expected) == pytest.approx(np.mean(lit), abs=0.1)
    assert SHIPPED_WEIGHTS.stat().st_size < 5e6


def test_the_network_refuses_black_without_the_floor_and_the_floor_is_a_setting(gateway, frames):
    shot, image = max(frames, key=lambda frame: len(frame[0].views))

    def score(floor, picture):
        metric = VaeMetric(gateway.scene, MetricSettings(min_brightness=floor))
        return metric.score(shot.views, picture, shot.uv_px)

    assert not score(0, 0 * image).any()
    assert score(0, image).any()
    assert not score(1, image.clip(0, 254)).any()


def test_validation_and_flights_have_pois_of_their_own_and_rays_agree(gateway, frames):
    points = {s.validation: {*map(tuple, s.scene.pois.r_target_m)} for s, _ in frames}
    assert not points[True] & points[False]
    assert not {*map(tuple, gateway.scene.pois.r_target_m)} & (points[True] | points[False])
    assert np.concatenate([vote(s) == s.views.class_id for s, _ in frames]).mean() > 0.97
    shot = max((s for s, _ in frames), key=lambda s: len(s.views))
    mislabelled = replace(shot, views=replace(shot.views, class_id=0 * shot.views.class_id))
    assert np.mean(vote(mislabelled) == shot.views.class_id) > 0.9


def test_another_process_gets_the_same_bits_without_torch():
    code = (
        "import sys, numpy as np; from inspection_metric.vae.metric import *;"
        "p = np.random.default_rng(0).integers(256, size=(9, 64, 64, 3), dtype=np.uint8);"
        "print(Reading.of(Weights(SHIPPED_WEIGHTS, 'vae'), p).score.tobytes().hex(),"
        "'torch' in sys.modules)"
    )
    patches = np.random.default_rng(0).integers(256, size=(9, 64, 64, 3), dtype=np.uint8)
    here = Reading.of(Weights(SHIPPED_WEIGHTS, "vae"), patches).score.tobytes().hex()
    there = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert there.split() == [here, "False"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda b: b"",
        lambda b: b"not a network",
        lambda b: b[: len(b) // 2],
        lambda b: b[:-9],
        lambda b: b[:50_000] + bytes([b[50_000] ^ 1]) + b[50_001:],
    ],
)
def test_damaged_weights_are_refused(tmp_path, spoil):
    (tmp_path / "w.onnx").write_bytes(spoil(SHIPPED_WEIGHTS.read_bytes()))
    with pytest.raises(InputError, match=r"damaged.*metrics\.weights"):
        Weights(tmp_path / "w.onnx", "vae")


def test_missing_weights_and_those_of_another_target_are_refused(box, tmp_path):
    for path, cause in [(tmp_path / "none", "no weights file"), (SHIPPED_WEIGHTS, "on gateway")]:
        with pytest.raises(InputError, match=cause):
            runner.prepare(load_mission("leo", box | {"metrics.weights": path}), None, False)


def test_weights_of_another_metric_are_refused(tmp_path):
    pytest.importorskip("onnx")
    save_weights(tmp_path / "w.onnx", SHIPPED_WEIGHTS.read_bytes(), "other")
    with pytest.raises(InputError, match="holds 'other' weights"):
        Weights(tmp_path / "w.onnx", "vae")


def test_without_torch_a_new_target_names_both_fixes(box, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r'pip install ".\[train\]".*--metric shadow'):
        runner.prepare(load_mission("leo", box), tmp_path / "run", False)
    assert not (tmp_path / "run").exists()


def test_the_cache_follows_the_model_and_camera_but_not_the_seed_or_orbit(box):
    def path(name, **changes):
        sides = Sides(resolve(load_mission(name, box | changes)))
        return weights_of("vae", sides.mission, sides.world.model)

    assert path("leo") == path("geo", seed=7)
    others = [{}, {"camera.blur_px": 2}, {"target.size_m": 30}, {"render.sky": False}]
    assert len({path("leo", **changes) for changes in others}) == 4


def test_weights_that_the_first_release_cached_are_still_found():
    path = cached_weights("vae", load_mission("leo"), SimpleNamespace(sha256="any"))
    assert path.name == "vae-mitsuba-4a6d64dfa77a101ea96661e0543d5451.onnx"


def test_a_new_target_trains_once_or_again_if_its_weights_are_damaged(box, tmp_path, capsys):
    pytest.importorskip("torch")
    first, _ = runner.prepare(load_mission("leo", box), tmp_path / "a", True)
    assert "Training" in capsys.readouterr().out
    second, _ = runner.prepare(load_mission("leo", box | {"seed": 1}), tmp_path / "b", True)
    assert "Training" not in capsys.readouterr().out
    assert first.flight.metric("vae").weights_sha256 == second.flight.metric("vae").weights_sha256
    again = training.train(load_mission("leo", box), tmp_path / "own.onnx")
    assert Weights(again, "vae").sha256 == first.flight.metric("vae").weights_sha256
    cached = weights_of("vae", first.mission, first.flight.model)
    cached.write_bytes(again.read_bytes()[:-9])
    training.ensure_trained(first.flight, False)
    assert cached.read_bytes() == again.read_bytes()


def test_workers_without_the_clients_files_render_the_same_set(box, tmp_path):
    Image.new("RGB", (64, 32), "red").save(earth := tmp_path / "earth.png")
    few = {"training.orbits": 7, "training.frames": 2, "render.earth_texture": earth}
    sides = Sides(resolve(load_mission("leo", box | few)))
    assert sides.flight.model
    box["target.file"].unlink()
    here, there = (render_patches(sides.flight, 0, lambda _: None, workers=n) for n in (1, 2))
    assert here.validation.any() and here.patches.any()
    assert_array_equal(here.patches, there.patches)
    assert_array_equal(here.views.range_m, there.views.range_m)

    studio = Studio(sides.flight, 0)
    earth.unlink()
    first = studio.columns(range(1))["patches"]
    assert_array_equal(first, here.patches[: len(first)])


def test_the_quantised_graph_answers_as_torch_does(gateway, frames):
    torch = pytest.importorskip("torch")
    from onnxruntime import InferenceSession

    from inspection_metric.fitting import export, quantise
    from inspection_metric.vae.network import ClassifierVae

    torch.manual_seed(0)
    cuts = [cut_patches(s.scene, s.views, image, s.uv_px) for s, image in frames]
    patches, network = np.concatenate(cuts) // 2, ClassifierVae(1).requires_grad_(False)
    for _ in range(30):  # Gives the batch norms their statistics.
        network(torch.from_numpy(patches[::10]))
    graph = quantise(export(network.eval(), ["c", "variance"], patches=patches[:2]), patches)
    found = np.log(InferenceSession(graph).run(None, {"patches": patches})[1])
    expected = network(torch.from_numpy(patches))[1].log().numpy()
    assert (found - expected).std() < 0.2 * expected.std(axis=0).mean()


def test_training_refuses_a_black_camera_and_a_missing_folder(box, tmp_path):
    pytest.importorskip("torch")
    with pytest.raises(InputError, match="folder that exists"):
        training.train(load_mission("leo", box), tmp_path / "no" / "w.onnx")
    with pytest.raises(InputError, match="exposure_ev"):
        training.train(load_mission("leo", box | {"camera.exposure_ev": -20}))


def test_the_loss_is_equation_15():
    torch = pytest.importorskip("torch")
    from inspection_metric.vae.network import ClassifierVae

    torch.manual_seed(0)
    network = ClassifierVae(3).eval().requires_grad_(False)
    for layer, bias in [(network.painter, 0), (network.mean, 2), (network.classifier[-1], 0)]:
        layer.weight.zero_()
        layer.bias.fill_(bias)
    patches = torch.randint(256, (4, 64, 64, 3), dtype=torch.uint8)
    label, variance = network(patches)
    normal = torch.distributions.Normal
    kl = torch.distributions.kl_divergence(normal(2, variance.sqrt()), normal(0, 1)).sum() / 4
    expected = ((patches / 255 - 0.5) ** 2).sum() / 4 + 3 * kl + 70 * np.log(3)
    assert variance.shape == (4, 32)
    assert network.loss(patches, label, 3, 70).item() == pytest.approx(expected.item(), rel=1e-4)
