"""A model cut down to what a browser turns smoothly: few triangles, and a mesh for each colour."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from inspection_scene.load.clean import face_cross
from inspection_scene.model import Part
from inspection_scene.render.sensor import linear_from_srgb
from sunward.report.page import packed

MAX_TRIANGLES = 50_000
_MAX_COLORS = 24
_COLOR_SAMPLES = 1000
_DISPLAY_GAMMA = 2.6
"""More than sRGB's, so that solar cells show against space."""
_FINEST_CELLS = 8192


def mesh_data(parts: Sequence[Part], colors: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Return the meshes for view3d.js. Each part has the colour given, or that of its material."""
    palette, group_of_part = np.unique(colors or _material_colors(parts), return_inverse=True)
    sizes = [len(part.vertices_m) for part in parts]
    starts = np.cumsum([0, *sizes[:-1]])
    vertices_m, faces, group = decimate(
        np.concatenate([part.vertices_m for part in parts]),
        np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=True)]),
        np.repeat(group_of_part, sizes),
    )
    step_m = float(np.abs(vertices_m).max()) / 32767
    meshes = []
    for g in np.unique(group[faces[:, 0]]):
        used, corners = np.unique(faces[group[faces[:, 0]] == g].T, return_inverse=True)
        xyz = packed(np.rint(vertices_m[used].T / step_m), "int16")
        meshes.append(
            {"color": palette[g], "step": step_m, "xyz": xyz, "ijk": packed(corners, "uint32")}
        )
    return meshes


def decimate(
    vertices_m: np.ndarray, faces: np.ndarray, group: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Merge a group's vertices within grid cells, on ever coarser grids until the faces fit.

    `group` numbers each vertex. Groups never merge, so a panel keeps a front and back that differ.
    """
    low_m, size_m = vertices_m.min(axis=0), np.ptp(vertices_m, axis=0).max()
    cells = _FINEST_CELLS if len(faces) <= MAX_TRIANGLES else 512
    while True:
        cell = ((vertices_m - low_m) * (cells / size_m)).astype(np.int64)
        key = np.ravel_multi_index((group, *cell.T), (_MAX_COLORS, *[cells + 2] * 3))
        keys, merged, counts = np.unique(key, return_inverse=True, return_counts=True)
        vertices_m = np.transpose([np.bincount(merged, axis) / counts for axis in vertices_m.T])
        group, faces = keys // (cells + 2) ** 3, merged[faces]
        faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
        corners = np.sort(faces, axis=1)
        order = np.lexsort(corners.T)
        faces = faces[order[np.diff(corners[order], axis=0, prepend=-1).any(axis=1)]]
        if len(faces) <= MAX_TRIANGLES:
            return vertices_m, faces, group
        cells = int(cells * np.clip(np.sqrt(MAX_TRIANGLES / len(faces)), 0.4, 0.85))


def _material_colors(parts: Sequence[Part]) -> list[str]:
    shades = 255 * np.clip([_mean_color(part) for part in parts], 0, 1) ** (1 / _DISPLAY_GAMMA)
    strip = Image.fromarray(shades[None].round().astype(np.uint8))
    few = strip.quantize(_MAX_COLORS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    return ["#" + rgb.tobytes().hex() for rgb in np.asarray(few.convert("RGB"))[0]]


def _mean_color(part: Part) -> np.ndarray:
    """Return the linear colour averaged over the surface, which may use little of its texture."""
    color, texture = np.array(part.material.base_color), part.material.color_texture
    if texture is None or part.uv is None:
        return color
    rng = np.random.default_rng(0)
    faces = part.faces[rng.integers(len(part.faces), size=_COLOR_SAMPLES)]
    area = np.linalg.norm(face_cross(part.vertices_m, faces), axis=1) + 1e-20
    uv = np.einsum("fc,fck->fk", rng.dirichlet(np.ones(3), len(faces)), part.uv[faces])
    row, column = (uv[:, ::-1] % 1 * (np.array(texture.shape[:2]) - 1)).astype(int).T
    return color * np.average(linear_from_srgb(texture[row, column, :3]), axis=0, weights=area)
