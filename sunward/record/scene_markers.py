"""The two spacecraft and the keep-out sphere, light enough for one RViz message."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gnc_ros.markers import SPHERE, TRIANGLE_LIST, marker
from inspection_scene.craft.chaser import chaser_parts
from inspection_scene.model import Material, Part
from inspection_scene.surface.decimate import decimate
from sunward.sides.world import World

_MAX_TRIANGLES = 20_000


def scene_markers(world: World) -> list[Any]:
    """Return the markers that never change."""
    diameter_m = [2 * world.scene.keep_out_radius_m] * 3
    return [
        *_body("target", world.model.parts),
        *_body("chaser", chaser_parts(world.mission.chaser.radius_m)),
        marker("hill", "keep_out", SPHERE, (1.0, 0.3, 0.2, 0.08), diameter_m),
    ]


def _body(frame: str, parts: Sequence[Part]) -> list[Any]:
    materials = list(dict.fromkeys(part.material for part in parts))
    groups = np.array([materials.index(part.material) for part in parts])
    return [
        marker(frame, frame, TRIANGLE_LIST, _rgba(materials[i]), (1, 1, 1), r_m[faces.ravel()], i)
        for i, r_m, faces in decimate(parts, groups, _MAX_TRIANGLES)
    ]


def _rgba(material: Material) -> list[float]:
    srgb = np.array(material.base_color) ** (1 / 2.2)
    if material.color_texture is not None:
        srgb *= material.color_texture[::7, ::7, :3].mean(axis=(0, 1)) / 255
    return [*srgb.tolist(), 1.0]
