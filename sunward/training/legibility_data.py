"""Frames of made-up targets through faulty cameras, labelled by the judge."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gnc_core.camera import CameraSettings, brightness
from gnc_core.chance import generator
from gnc_core.views import FrameViews
from inspection_metric.legibility.expectation import Expectation
from inspection_metric.legibility.features import Features
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.sensor import develop
from inspection_scene.render.settings import RenderSettings
from inspection_scene.scene import Scene
from inspection_scene.surface.mark import Marks, place_marks
from orbit_sim.grading.judge import MIN_CNR, contrast_to_noise
from sunward.training.pipeline import Columns, joined
from sunward.training.scenes import draw_views, training_scenes

POIS_PER_FRAME = 20
_DEVELOPMENTS = 7


@dataclass(frozen=True, eq=False)
class MarkedFrame:
    """One frame before it is developed: what flight code is told, and the true marks."""

    scene: Scene
    expectation: Expectation
    views: FrameViews
    uv_px: np.ndarray
    radiance: np.ndarray
    marks: Marks


def looks(
    scene: Scene, true_scene: Scene, count: int, rng: np.random.Generator
) -> Iterator[MarkedFrame]:
    """Yield frames of the true target."""
    renderer = Renderer(true_scene.model, scene.camera.pinhole, RenderSettings())
    expect = lru_cache(1)(Expectation)
    for under, light, pose, views, uv_px in draw_views(scene, count, rng):
        rows = rng.permutation(len(views))[:POIS_PER_FRAME]
        radiance = renderer.radiance(*pose, light, int(rng.integers(2**31)))
        marks = place_marks(true_scene, views.poi_id[rows], *pose)
        yield MarkedFrame(under, expect(under), views[rows], uv_px[rows], radiance, marks)


def faulty_camera(rng: np.random.Generator) -> CameraSettings:
    """Return a camera whose exposure, focus and noise may each be off."""
    faults = {
        "exposure_ev": rng.choice([rng.uniform(-4, 4), rng.uniform(-13, 6)]),
        "blur_px": rng.choice([rng.uniform(0, 2.5), np.exp(rng.uniform(0, np.log(12)))]),
        "full_well_e": np.exp(rng.uniform(np.log(200), np.log(2e5))),
        "read_noise_e": np.exp(rng.uniform(0, np.log(1000))),
    }
    chosen = rng.random(len(faults)) < [0.5, 0.55, 0.2, 0.2]
    return CameraSettings(**{k: v for (k, v), on in zip(faults.items(), chosen, strict=True) if on})


def examples(look: MarkedFrame, rng: np.random.Generator) -> Iterator[Columns]:
    """Yield the frame through the default sensor and through faulty ones, padded to one size."""
    features, rows = Features(look.scene, look.expectation, look.views), len(look.views)
    padded = np.arange(POIS_PER_FRAME) % rows
    cells = look.expectation.cells(look.views, features.marks.seen.sum(axis=2).min(axis=1))
    for index in range(_DEVELOPMENTS):
        camera = faulty_camera(rng) if index else CameraSettings()
        image = develop(look.radiance, camera, rng)
        inputs, cnr = features(image), contrast_to_noise(look.marks, look.radiance, camera)
        noise = np.log(
            [20000 / camera.full_well_e, 4000 * camera.read_noise_e / camera.full_well_e]
        )
        row = {
            "tiles": inputs["tiles"][0],
            "points": inputs["points"][padded].astype(np.float16),
            "view": inputs["view"][padded],
            "weight": np.arange(POIS_PER_FRAME) < rows,
            "cnr": cnr[padded],
            "legible": cnr[padded] >= MIN_CNR,
            "camera": np.r_[2 * np.log(camera.blur_px + 0.5), noise / 2].astype(np.float32),
            "brightness": brightness(image, look.uv_px)[padded],
            "cells": cells[padded],
            "usual": np.array(index == 0 and look.views.sun_fraction[0] == 1),
        }
        yield {name: value[None] for name, value in row.items()}


def render_examples(index: int, frames: int, seed: int) -> Columns:
    """Return the examples of one target, with a row for each developed frame."""
    rng = generator(seed, f"legibility frames {index}")
    shots = looks(*training_scenes(index, seed, wrong=index % 8 == 3), frames, rng)
    return joined(row for look in shots for row in examples(look, rng))
