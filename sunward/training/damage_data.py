"""Windows on made-up targets, with and without damage, through the errors of a real model."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from gnc_core.camera import CameraSettings, brightness
from gnc_core.chance import generator
from gnc_core.findings import CHECKED_FEATURES
from inspection_metric.damage.features import describe, fit_albedos, shrunk
from inspection_metric.damage.windows import WindowCutter
from inspection_metric.legibility.expectation import poi_finishes
from inspection_metric.settings import DetectionSettings
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.sensor import develop
from inspection_scene.render.settings import RenderSettings
from inspection_scene.scene import Scene
from orbit_sim.damage.planting import Damage, damaged, plant_near
from orbit_sim.imager import mispointed, with_sun_off
from orbit_sim.true_target import TruthSettings, weathered
from sunward.training.pipeline import Columns, joined
from sunward.training.scenes import draw_views, training_scenes

KINDS = {"puncture": 0.15, "cracked_cell": 0.15, "missing_cell": 0.1, "stain": 0.3, "blot": 0.3}
"""With their shares. Torn foil is held out, to measure a kind that the network has never seen."""
_DAMAGED_SHARE = 0.4
_WINDOWS_PER_FRAME = 16
_DARK, _DARK_SHARE = 0.05, 0.15
"""Windows below that brightness teach little, so only this share of them is kept."""
_MAX_FEATURE_PX = 14


def render_windows(index: int, frames: int, seed: int) -> Columns:
    """Return one target's `examples`, as `Network.loss` takes them, and which are `damaged`."""
    return joined(_examples(index, frames, seed))


def _examples(index: int, frames: int, seed: int) -> Iterator[Columns]:
    rng = generator(seed, f"damage target {index}")
    scene, true_scene = training_scenes(index, seed, wrong=index % 12 == 7)
    pieces, settings = _plant(true_scene, rng), DetectionSettings()
    own, touched = np.zeros((2, len(scene.pois)), bool)
    radius_m = CHECKED_FEATURES * scene.feature_size_m
    for piece in pieces:
        touches = piece.touches(true_scene.pois, radius_m)
        own[piece.poi_id] = touches[piece.poi_id]
        touched |= touches
    spots = KDTree(np.concatenate([p.shell.vertices_m[np.unique(p.shell.faces)] for p in pieces]))

    render = RenderSettings(samples=int(rng.choice([4, 16], p=[0.85, 0.15])))
    if index % 16 == 9:  # What a machine without LLVM flies. It is slow, and its noise differs.
        render, frames = RenderSettings(variant="scalar"), 1 + frames // 4
    camera, pinhole = _camera(rng), scene.camera.pinhole
    truth = TruthSettings(albedo_error=rng.choice([0.2, rng.uniform(0, 0.25)]))
    model = damaged(weathered(true_scene.model, truth, int(rng.integers(2**31))), pieces)
    renderer = Renderer(model, pinhole, render)
    cutter = WindowCutter(scene, settings, camera, render)

    for _, light, pose, views, uv_px in draw_views(scene, frames, rng):
        pointing_px, sun_deg = rng.uniform(0, [4, 2]).clip(max=[2, 1])
        radiance = renderer.radiance(
            pose[0],
            mispointed(pose[1], pointing_px / pinhole.focal_px, rng),
            with_sun_off(light, np.radians(sun_deg), rng),
            int(rng.integers(2**31)),
        )
        image = develop(radiance, _camera_errors(rng).camera(camera), rng)
        useful = (brightness(image, uv_px) >= _DARK) | (rng.random(len(views)) < _DARK_SHARE)
        useful &= (own | ~touched)[views.poi_id]
        useful &= scene.feature_size_m * pinhole.focal_px <= _MAX_FEATURE_PX * views.range_m
        rows = rng.permutation(np.flatnonzero(useful))[:_WINDOWS_PER_FRAME]
        # A few windows register less surely than many.
        for group in np.split(rows, np.flatnonzero(rng.random(len(rows)) < 0.3)):
            if not group.size:
                continue
            windows = cutter.cut(pose, light, image, views[group], int(rng.integers(2**31)))
            for i, window in zip(views.poi_id[group], windows, strict=True):
                features = describe(window, fit_albedos(window, settings.albedo_error), camera)
                near_m = spots.query(window.r_target_m, distance_upper_bound=radius_m / 10)[0]
                example = np.dstack([features, shrunk(np.isfinite(near_m) & window.inside)])
                yield {"examples": example[None].astype(np.float16), "damaged": own[[i]]}


def _plant(scene: Scene, rng: np.random.Generator) -> list[Damage]:
    """Return damage that is mostly 1 to 3 features wide, and centred within 1 of its POI."""
    pieces, feature_m, albedo = [], scene.feature_size_m, poi_finishes(scene)[0].mean(axis=1)
    for i in np.flatnonzero(rng.random(len(scene.pois)) < _DAMAGED_SHARE).tolist():
        reach_m, widest = feature_m * rng.choice([1, 1, 1.8]), rng.choice([3, 3, 3, 6])
        kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
        kind = "blot" if kind == "cracked_cell" and albedo[i] > 0.2 else kind  # Cracks are pale.
        pieces.append(plant_near(scene, i, reach_m, kind, feature_m * widest ** rng.random(), rng))
    return pieces


def _camera(rng: np.random.Generator) -> CameraSettings:
    """Return the camera as the chaser knows it: mostly the default one."""
    if rng.random() < 0.65:
        return CameraSettings()
    return CameraSettings(
        exposure_ev=rng.choice([rng.uniform(-2, 2), rng.uniform(-7, 5)]),
        blur_px=rng.choice([rng.uniform(0, 1.2), rng.uniform(0, 3)]),
        full_well_e=np.exp(rng.uniform(np.log(2e3), np.log(1e5))),
        read_noise_e=np.exp(rng.uniform(0, np.log(60))),
    )


def _camera_errors(rng: np.random.Generator) -> TruthSettings:
    """Now and then a frame is softer, darker or brighter than the chaser expects."""
    off = rng.random(2) < 0.08
    return TruthSettings(
        defocus_px=off[0] * rng.uniform(0, 1.5), exposure_error_ev=off[1] * rng.normal(0, 1)
    )
