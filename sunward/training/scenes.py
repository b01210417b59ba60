"""Made-up targets, and views of them, for the networks that serve any spacecraft."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.camera import Camera, CameraSettings
from gnc_core.chance import generator
from gnc_core.lighting import Lighting
from gnc_core.orbits.elements import OrbitSettings
from gnc_core.orbits.ephemeris import EnvironmentSettings, Ephemeris
from gnc_core.orbits.target_motion import TargetMotionSettings
from gnc_core.rotations import look_along, unit
from gnc_core.views import FrameViews
from inspection_scene.craft.made_up import random_target
from inspection_scene.limits import LimitSettings
from inspection_scene.load.settings import TargetSettings
from inspection_scene.load.target import load_target
from inspection_scene.pois.choose import make_pois
from inspection_scene.pois.settings import PoiSettings
from inspection_scene.rays import RayCaster
from inspection_scene.scene import Scene, mean_earth
from orbit_sim.true_target import TruthSettings, true_target

Pose = tuple[np.ndarray, np.ndarray]
_FRAMES_PER_SKY = 10
_FIRST_POI_SEED = 2**33
"""Above every mission's seed."""
_CAMERAS = 2 * [(256, 256, 20)] + [(128, 128, 16), (320, 200, 30), (192, 192, 10), (360, 360, 20)]
"""Width, height and field of view."""


def training_scenes(
    index: int, seed: int, wrong: bool, rigged: bool = False
) -> tuple[Scene, Scene]:
    """Return a nominal scene and its true one, which may have a turned wing and a stray sheet.

    One target in five is the Gateway.
    """
    rng = generator(seed, f"training target {index}")
    if index % 5 == 0:
        model, wing = load_target(TargetSettings()), "Wings"
    else:
        model = random_target(rng, np.exp(rng.uniform(np.log(0.5), np.log(60))), rigged)
        wing = "part0"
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
    if not wrong:
        return scene, scene
    truth = TruthSettings(
        turn_parts=(wing,),
        turn_deg=rng.uniform(-40, 40),
        stray_size_m=rng.uniform(0.1, 0.4) * radius_m,
        stray_position_m=tuple(unit(rng.normal(size=3)) * rng.uniform(0.3, 0.6) * radius_m),
    )
    model, pois = true_target(model, pois, truth, _ephemeris(400e3))
    return scene, Scene(model, RayCaster(model), pois, limits, camera)


def draw_views(
    scene: Scene, count: int, rng: np.random.Generator
) -> Iterator[tuple[Scene, Lighting, Pose, FrameViews, np.ndarray]]:
    """Yield the scene under a sky, its light, a camera's pose, and the POIs' views and pixels.

    They are from allowed places, mostly in LEO, with the target at any attitude.
    """
    for index in range(count):
        if index % _FRAMES_PER_SKY == 0:
            ephemeris = _ephemeris(float(rng.choice([400e3, 400e3, 35786e3])))
            turn = Rotation.from_quat(rng.normal(size=4)).as_matrix()
            scene = scene.under(turn @ mean_earth(ephemeris))
        yield scene, *_draw_view(scene, ephemeris, turn, rng)


@cache
def _ephemeris(altitude_m: float) -> Ephemeris:
    orbit = OrbitSettings(altitude_m=altitude_m).resolved(0.0)
    return Ephemeris(orbit, EnvironmentSettings(), TargetMotionSettings(), duration_orbits=1.0)


def _draw_view(
    scene: Scene, ephemeris: Ephemeris, turn: np.ndarray, rng: np.random.Generator
) -> tuple[Lighting, Pose, FrameViews, np.ndarray]:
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
