"""Frames of made-up targets through faulty cameras, labelled by the judge."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.camera import Camera, CameraSettings, brightness
from gnc_core.chance import generator
from gnc_core.ephemeris import EnvironmentSettings, Ephemeris
from gnc_core.lighting import Lighting
from gnc_core.orbit import OrbitSettings
from gnc_core.rotations import look_along, unit
from gnc_core.target_motion import TargetMotionSettings
from gnc_core.views import FrameViews
from inspection_metric.legibility.expectation import Expectation
from inspection_metric.legibility.features import Features
from inspection_scene.limits import LimitSettings
from inspection_scene.mark import Marks, place_marks
from inspection_scene.pois import PoiSettings, make_pois
from inspection_scene.random_target import random_target
from inspection_scene.rays import RayCaster
from inspection_scene.render import Renderer
from inspection_scene.render_settings import RenderSettings
from inspection_scene.scene import Scene, mean_earth
from inspection_scene.sensor import develop
from inspection_scene.target import TargetSettings, load_target
from orbit_sim.judge import MIN_CNR, contrast_to_noise
from orbit_sim.true_target import TruthSettings, true_target

Data = dict[str, np.ndarray]
POIS_PER_FRAME = 20
_DEVELOPMENTS = 7
_FRAMES_PER_SKY = 10
_FIRST_POI_SEED = 2**33
"""Above every mission's seed."""
_CAMERAS = 2 * [(256, 256, 20)] + [(128, 128, 16), (320, 200, 30), (192, 192, 10), (360, 360, 20)]
"""Width, height and field of view."""


@dataclass(frozen=True, eq=False)
class Look:
    """One frame before it is developed: what flight code is told, and the true marks."""

    scene: Scene
    expectation: Expectation
    views: FrameViews
    uv_px: np.ndarray
    radiance: np.ndarray
    marks: Marks


def training_scenes(index: int, seed: int) -> tuple[Scene, Scene]:
    """Return a nominal scene and its true one. One in five is the Gateway; one in four is wrong."""
    rng = generator(seed, f"legibility target {index}")
    if index % 5 == 0:
        model, wing = load_target(TargetSettings()), "Wings"
    else:
        model, wing = random_target(rng, np.exp(rng.uniform(np.log(0.5), np.log(60)))), "part0"
    width_px, height_px, fov_deg = _CAMERAS[rng.integers(len(_CAMERAS))]
    camera = Camera.from_settings(
        CameraSettings(width_px=width_px, height_px=height_px, fov_deg=fov_deg)
    )
    radius_m = model.radius_m
    feature_m = (
        radius_m / 110 * np.exp(rng.normal(0, 0.25)) * (726 / camera.pinhole.focal_px) ** 0.6
    )
    limits = LimitSettings(feature_size_m=feature_m, max_incidence_deg=rng.choice([70, 70, 80]))
    limits, caster = limits.resolved(radius_m, radius_m / 20), RayCaster(model)
    pois = make_pois(model, caster, PoiSettings(count=400), _FIRST_POI_SEED + 1000 * seed + index)
    scene = Scene(model, caster, pois, limits, camera)
    if index % 4 != 3:
        return scene, scene
    truth = TruthSettings(
        turn_parts=(wing,),
        turn_deg=rng.uniform(-40, 40),
        stray_size_m=rng.uniform(0.1, 0.4) * radius_m,
        stray_position_m=tuple(unit(rng.normal(size=3)) * rng.uniform(0.3, 0.6) * radius_m),
    )
    model, pois = true_target(model, pois, truth, _ephemeris(400e3))
    return scene, Scene(model, RayCaster(model), pois, limits, camera)


def looks(scene: Scene, true_scene: Scene, count: int, rng: np.random.Generator) -> Iterator[Look]:
    """Yield frames from allowed places, mostly in LEO, with the target at any attitude."""
    renderer = Renderer(true_scene.model, scene.camera.pinhole, RenderSettings())
    for index in range(count):
        if index % _FRAMES_PER_SKY == 0:
            ephemeris = _ephemeris(float(rng.choice([400e3, 400e3, 35786e3])))
            turn = Rotation.from_quat(rng.normal(size=4)).as_matrix()
            scene = scene.under(turn @ mean_earth(ephemeris))
            expectation = Expectation(scene)
        light, pose, views, uv_px = _draw_view(scene, ephemeris, turn, rng)
        rows = rng.permutation(len(views))[:POIS_PER_FRAME]
        radiance = renderer.radiance(*pose, light, int(rng.integers(2**31)))
        marks = place_marks(true_scene, views.poi_id[rows], *pose)
        yield Look(scene, expectation, views[rows], uv_px[rows], radiance, marks)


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


def examples(look: Look, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
    """Yield the frame through the default sensor and through faulty ones, padded to one size."""
    features, rows = Features(look.scene, look.expectation, look.views), len(look.views)
    padded, cells = np.arange(POIS_PER_FRAME) % rows, look.expectation.cells(look.views)
    for index in range(_DEVELOPMENTS):
        camera = faulty_camera(rng) if index else CameraSettings()
        image = develop(look.radiance, camera, rng)
        inputs, cnr = features(image), contrast_to_noise(look.marks, look.radiance, camera)
        noise = np.log(
            [20000 / camera.full_well_e, 4000 * camera.read_noise_e / camera.full_well_e]
        )
        yield {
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


def render_examples(index: int, frames: int, seed: int) -> Data:
    """Return the examples of one target, with a row for each developed frame."""
    rng = generator(seed, f"legibility frames {index}")
    shots = looks(*training_scenes(index, seed), frames, rng)
    rows = [row for look in shots for row in examples(look, rng)]
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}


@cache
def _ephemeris(altitude_m: float) -> Ephemeris:
    orbit = OrbitSettings(altitude_m=altitude_m).resolved(0.0)
    return Ephemeris(orbit, EnvironmentSettings(), TargetMotionSettings(), duration_orbits=1.0)


def _draw_view(
    scene: Scene, ephemeris: Ephemeris, turn: np.ndarray, rng: np.random.Generator
) -> tuple[Lighting, tuple[np.ndarray, np.ndarray], FrameViews, np.ndarray]:
    """Draw until some POI is in view. Eclipse and the unlit side are made rarer."""
    while True:
        light = ephemeris.lighting(rng.uniform(0, ephemeris.period_s))
        if light.sun_fraction == 0 and rng.random() > 0.05:
            continue
        light = replace(
            light,
            sun_target=turn @ light.sun_target,
            r_earth_target_m=turn @ light.r_earth_target_m,
            R_target_earth=turn @ light.R_target_earth,
            r_moon_target_m=turn @ light.r_moon_target_m,
        )
        range_m = rng.uniform(scene.keep_out_radius_m, 1.1 * scene.max_range_m)
        r_m = range_m * unit(rng.normal(size=3) + 0.6 * light.sun_target)
        aim = unit(rng.choice(scene.pois.r_target_m) - r_m) + rng.normal(0, 0.04, 3)
        roll = Rotation.from_rotvec([0, 0, rng.uniform(0, 2 * np.pi)]).as_matrix()
        pose = r_m, look_along(unit(aim)) @ roll
        views, uv_px = scene.seen_from(
            *pose, light.sun_target[None], np.array([light.sun_fraction])
        )
        if len(views):
            return light, pose, views, uv_px
