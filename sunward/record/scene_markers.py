"""The two spacecraft and the keep-out sphere, light enough for one RViz message."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from gnc_ros.markers import SPHERE, TRIANGLE_LIST, marker
from inspection_scene.craft.chaser import chaser_parts
from inspection_scene.model import Material, Part
from sunward.sides.world import World

_CELLS_PER_RADIUS = 64
_MAX_TRIANGLES = 20_000


def scene_markers(world: World) -> list[Any]:
    """Return the markers that never change."""
    model, chaser_m = world.model, world.mission.chaser.radius_m
    diameter_m = [2 * world.scene.keep_out_radius_m] * 3
    return [
        *_body("target", model.parts, model.radius_m),
        *_body("chaser", chaser_parts(chaser_m), chaser_m),
        marker("hill", "keep_out", SPHERE, (1.0, 0.3, 0.2, 0.08), diameter_m),
    ]


def _body(frame: str, parts: Sequence[Part], radius_m: float) -> list[Any]:
    by_material = defaultdict(list)
    for part in parts:
        by_material[part.material].append(part.vertices_m[part.faces])
    meshes, cell_m = [np.concatenate(m) for m in by_material.values()], radius_m / _CELLS_PER_RADIUS
    while sum(map(len, meshes)) > _MAX_TRIANGLES and cell_m < radius_m:
        meshes, cell_m = [_clustered(mesh, cell_m) for mesh in meshes], 2 * cell_m
    return [
        marker(frame, frame, TRIANGLE_LIST, _rgba(material), (1, 1, 1), mesh.reshape(-1, 3), i)
        for i, (material, mesh) in enumerate(zip(by_material, meshes, strict=True))
    ]


def _clustered(triangles_m: np.ndarray, cell_m: float) -> np.ndarray:
    """Merge the corners in each cell of a grid, and drop the triangles that collapse or repeat."""
    corners_m = triangles_m.reshape(-1, 3)
    keys = np.rint(corners_m / cell_m) @ (4 * _CELLS_PER_RADIUS) ** np.arange(3)
    cell = np.unique(keys, return_inverse=True)[1]
    means_m = np.transpose([np.bincount(cell, axis) / np.bincount(cell) for axis in corners_m.T])
    faces = cell.reshape(-1, 3)
    return means_m[np.unique(faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)], axis=0)]


def _rgba(material: Material) -> list[float]:
    srgb = np.array(material.base_color) ** (1 / 2.2)
    if material.color_texture is not None:
        srgb *= material.color_texture[::7, ::7, :3].mean(axis=(0, 1)) / 255
    return [*srgb.tolist(), 1.0]
