"""Crops of frames of made-up targets with damage, seen through the errors of a real model."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from gnc_core.camera import CameraSettings
from gnc_core.chance import generator
from gnc_core.errors import InputError
from gnc_core.views import Picture
from inspection_metric.damage.examiner import Examiner
from inspection_metric.damage.features import FACTS, LIMIT
from inspection_metric.damage.reader import Sight
from inspection_metric.settings import DetectionSettings
from inspection_scene.rays import RayCaster
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.sensor import develop
from inspection_scene.render.settings import RenderSettings
from inspection_scene.scene import Scene
from inspection_scene.surface.elements import Elements, make_elements
from inspection_scene.surface.finish import finish_at
from orbit_sim.damage.piece import Damage, Site, damaged
from orbit_sim.damage.planting import Planter
from orbit_sim.imager import mispointed, with_sun_off
from orbit_sim.true_target import TruthSettings, weathered
from sunward.training.pipeline import Columns, joined
from sunward.training.scenes import draw_views, training_scenes

KINDS = {"puncture": 0.15, "cracked_cell": 0.12, "missing_cell": 0.1, "stain": 0.3, "blot": 0.33}
"""With their shares. Torn foil is held out, to measure a kind that the network has never seen."""
CROP_PX, CROP_ELEMENTS, CODES = 64, 512, 127 / LIMIT
"""A crop's planes are stored as bytes, with this many codes to the unit."""
_SIZES = {(1, 1.5): 0.45, (1.5, 3): 0.38, (3, 10): 0.14, (10, 30): 0.03}
"""Shares of the ranges of width. Mostly small, as it is those that `clear` must rule out."""
_SHAPES = ["through_hole"] * 3 + ["foreign_object"] * 5
_ELEMENTS_PER_PIECE, _PIECE_WEIGHT, _SHAPE_WEIGHT = 130, 7.0, 0.1
_ON_FEATURES, _NEAR_FEATURES = 0.3, 1.2
"""An element is on a piece within the first. Between the two, it teaches nothing."""
_CROPS, _DARK_SHARE = 10, 0.2


def render_crops(index: int, frames: int, seed: int) -> Columns:
    """Return one target's crops, as `damage_training.loss` takes them."""
    return joined(_crops(index, frames, seed))


def _crops(index: int, frames: int, seed: int) -> Iterator[Columns]:
    rng = generator(seed, f"damage target {index}")
    scene = training_scenes(index, seed, wrong=False, rigged=rng.random() < 0.6)[0]
    elements, pinhole = make_elements(scene), scene.camera.pinhole
    pieces = _plant(scene, elements, index % 3 == 1, rng)
    on, weight = _labels(pieces, elements, scene.feature_size_m)
    render = true_render = RenderSettings()
    if index % 24 == 9:  # What a machine without LLVM flies. It is slow, and its noise differs.
        render = true_render = RenderSettings(variant="scalar")
    elif index % 8 == 3:  # Frames of a fine camera, once binned, have less noise too.
        true_render = RenderSettings(samples=16)
    frames = 1 + frames // (8 if render.variant == "scalar" else 2 if index % 8 == 3 else 1)
    camera, exposure_error_ev = _camera(rng), (rng.random() < 0.1) * rng.normal(0, 1)
    truth = TruthSettings(albedo_error=rng.choice([0.2, rng.uniform(0, 0.25)]))
    model = damaged(weathered(scene.model, truth, int(rng.integers(2**31))), pieces)
    renderer, true_caster = Renderer(model, pinhole, true_render), RayCaster(model)
    examiner = Examiner(scene, elements, DetectionSettings(), camera, render)

    for k, (_, light, pose, views, _) in enumerate(draw_views(scene, 10 * frames, rng)):
        if rng.random() > _DARK_SHARE + np.mean(views.unshadowed * views.sun_fraction):
            continue
        pointing_px = rng.uniform(0, 4) if rng.random() < 0.02 else 0  # Which may be out of reach.
        pointing_px, sun_deg = rng.uniform(0, [4, 2]).clip(max=[2, 1]) + np.array([pointing_px, 0])
        pointing_px *= index % 7 > 0  # A well aimed camera is registered in another way.
        R_true = mispointed(pose[1], pointing_px / pinhole.focal_px, rng)
        true_light = with_sun_off(light, np.radians(sun_deg), rng)
        radiance = renderer.radiance(pose[0], R_true, true_light, int(rng.integers(2**31)))
        defocus_px = (rng.random() < 0.04) * rng.uniform(0, 1.5)
        errors = TruthSettings(defocus_px=defocus_px, exposure_error_ev=exposure_error_ev)
        sight = examiner.sight(
            Picture(k, develop(radiance, errors.camera(camera), rng), pose, light)
        )

        blocks_px = np.indices(np.array(sight.comparison.cover.shape) // 2)[::-1].transpose(1, 2, 0)
        blocks = examiner.pinhole.directions(2 * blocks_px + 0.5) @ sight.pose[1].T
        nearer = (
            _nearer_features(scene, true_caster, pose[0], r)
            for r in (-sight.views.to_camera, blocks)
        )
        moved, ids = abs(next(nearer)) > 0.5, sight.views.poi_id
        targets = np.c_[on[ids] | moved, moved, np.where(moved, _SHAPE_WEIGHT, weight[ids])]
        yield from _cut(sight, targets, next(nearer).reshape(blocks.shape[:2]) > 1, rng)
        if not (frames := frames - 1):
            return


def _plant(
    scene: Scene, elements: Elements, shapes: bool, rng: np.random.Generator
) -> list[Damage]:
    """Draw elements alike, or the network would learn that slivers are seldom damaged."""
    planter, sizes = Planter(scene, lambda: elements, rng), list(_SIZES)
    color = finish_at(scene.model, elements.part_id, elements.face_id, elements.r_target_m)[0]
    for kind in [str(rng.choice(["missing_part", "bent_part"])), *_SHAPES] * shapes:
        with suppress(InputError):
            planter.draw(planter.anywhere(), [kind], (3, 12))
    for i in rng.integers(len(elements), size=len(elements) // _ELEMENTS_PER_PIECE).tolist():
        kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
        if kind == "cracked_cell" and color[i].mean() > 0.2 and rng.random() < 0.6:
            kind = "blot"  # Cells are dark, and the pale backs of arrays are a small share of all.
        site, size = Site.of(elements, i), sizes[rng.choice(len(sizes), p=list(_SIZES.values()))]
        if planter.in_place(site):
            planter.draw(site, [kind], size)
    return planter.pieces


def _labels(
    pieces: list[Damage], elements: Elements, feature_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return which elements are under a mark, and their weights. A large mark's weigh less."""
    on, weight = np.zeros(len(elements), bool), np.ones(len(elements))
    for piece in pieces:
        weight[piece.touches(elements, _NEAR_FEATURES * feature_m) & ~on] = 0
        if piece.normal_target.any():
            under = piece.touches(elements, _ON_FEATURES * feature_m, min_cos=0.5)
            on[under], weight[under] = True, _PIECE_WEIGHT / max(under.sum(), 3) ** 0.8
    return on, weight


def _nearer_features(
    scene: Scene, true_caster: RayCaster, r_cam_m: np.ndarray, rays: np.ndarray
) -> np.ndarray:
    """Return how much sooner some rays meet the true target than its model."""
    nominal_m, true_m = (
        caster.first_hit(r_cam_m, rays).distance_m.clip(max=1e9)
        for caster in (scene.caster, true_caster)
    )
    return (nominal_m - true_m) / scene.feature_size_m


def _cut(
    sight: Sight, targets: np.ndarray, foreign: np.ndarray, rng: np.random.Generator
) -> Iterator[Columns]:
    """Yield crops that hold few of the same elements. Their places do not depend on the damage."""
    planes, uv_px = sight.comparison.planes, sight.uv_px
    chance = _DARK_SHARE + sight.views.unshadowed * sight.views.sun_fraction
    for _ in range(_CROPS):
        if chance.sum() < 40:
            return
        middle_px = uv_px[rng.choice(len(uv_px), p=chance / chance.sum())] + rng.uniform(-12, 12, 2)
        last_px = np.array(planes.shape[:0:-1]) - CROP_PX
        left, top = corner = (middle_px - CROP_PX / 2).clip(0, last_px).astype(int) // 2 * 2
        places = (2 * (uv_px - corner) + 1) / CROP_PX - 1
        inside = np.flatnonzero(np.all(abs(places) < 1 - 3 / CROP_PX, axis=1))
        rows, chance[inside] = rng.permutation(inside)[:CROP_ELEMENTS], 0
        table = np.zeros((1, CROP_ELEMENTS, 2 + FACTS + 3), np.float16)
        table[0, : len(rows)] = np.c_[places[rows], sight.facts[rows], targets[rows]]
        crop = planes[None, :, top : top + CROP_PX, left : left + CROP_PX]
        blocks = foreign[None, top // 2 :, left // 2 :][:, : CROP_PX // 2, : CROP_PX // 2]
        yield {"planes": np.rint(CODES * crop).astype(np.int8), "table": table, "foreign": blocks}


def _camera(rng: np.random.Generator) -> CameraSettings:
    """Return the camera as the chaser knows it: mostly the default one."""
    if rng.random() < 0.65:
        return CameraSettings()
    return CameraSettings(
        exposure_ev=rng.choice([rng.uniform(-2, 2), rng.uniform(-6, 4)], p=[0.7, 0.3]),
        blur_px=rng.choice([rng.uniform(0, 0.5), rng.uniform(0, 1.2), rng.uniform(0, 3)]),
        full_well_e=np.exp(rng.uniform(np.log(2e3), np.log(3e5))),
        read_noise_e=np.exp(rng.uniform(0, np.log(60))),
    )
