"""Small scenes whose pictures can be worked out on paper."""

import numpy as np

from gnc_core.camera import Pinhole
from gnc_core.lighting import Lighting
from inspection_scene.model import Material, Part, TargetModel
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.settings import RenderSettings

WHITE = Material("white", (1.0, 1.0, 1.0), roughness=1.0)
EARTH_M = 6378137.0
DOWN = np.diag([1.0, -1.0, -1.0])
"""A camera that looks along -z, with +x to the right and +y up."""


def plate(centre=(0, 0, 0), half=1.0, material=WHITE, axes=((1, 0, 0), (0, 1, 0)), repeat=1):
    corners = np.array([[-1, 1], [1, 1], [1, -1], [-1, -1]])
    vertices = np.float32(centre + half * corners @ np.array(axes))
    uv = repeat * np.float32([[0, 0], [1, 0], [1, 1], [0, 1]])
    return Part("plate", "plate", material, vertices, np.int32([[0, 1, 2], [0, 2, 3]]), uv=uv)


def renderer(parts, variant, pinhole=None, **settings):
    model = TargetModel("test", tuple(parts), "")
    pinhole = pinhole or Pinhole(64, 64, 160.0)
    return Renderer(model, pinhole, RenderSettings(variant=variant, **{"sky": False, **settings}))


def lighting(sun=(0, 0, 1), fraction=1.0, earth=(0, 0, -7e6), moon=(3.8e8, 0, 0), turn=None):
    return Lighting(
        np.array(sun) / np.linalg.norm(sun),
        fraction,
        np.array(earth, float),
        np.eye(3) if turn is None else turn,
        np.array(moon, float),
    )


def from_above(renderer, light, seed=0):
    """By default the plane z = 0 appears at 16 px to the metre, with the origin in the middle."""
    return renderer.radiance(np.array([0, 0, 10.0]), DOWN, light, seed)


def clutter():
    """Overlapping sheets of every kind of material."""
    rng = np.random.default_rng(5)
    noise = rng.integers(0, 256, (8, 8, 3), np.uint8)
    materials = [
        WHITE,
        Material("gold", (0.9, 0.6, 0.2), metallic=1.0, roughness=0.4),
        Material("paint", (0.1, 0.3, 0.8), roughness=0.35),
        Material("map", (1, 1, 1), 0.8, 0.9, 1.0, noise, np.maximum(noise, 110)),
    ]
    parts = [plate(half=2.0)]
    for index in range(16):
        axes = np.linalg.qr(rng.normal(size=(3, 2)))[0].T
        centre = rng.uniform((-1.5, -1.5, 0.3), (1.5, 1.5, 1.5))
        parts.append(plate(centre, 0.5, materials[index % 4], axes, repeat=1.5))
    return parts
