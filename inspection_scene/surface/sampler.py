"""Random points on a model's parts, spread evenly by area."""

from collections.abc import Sequence

import numpy as np

from inspection_scene.load.clean import face_areas, face_cross
from inspection_scene.load.source import texels
from inspection_scene.model import Part
from inspection_scene.render.sensor import linear_from_srgb

POINT = np.dtype([("part", int), ("r_m", float, 3), ("normal", float, 3), ("texel", np.uint8, 4)])
"""An index into the sampler's parts, a place, a unit normal, and the texture's RGBA or white."""
_COLOR_SAMPLES = 200


class Sampler:
    """Draws points. Stored runs are rescored on a seed's POIs, so its draws must not change."""

    def __init__(self, parts: Sequence[Part]) -> None:
        areas_m2 = [face_areas(part.vertices_m, part.faces) for part in parts]
        self._parts, self._first_face = parts, np.cumsum([0, *map(len, areas_m2)])
        self._area_so_far_m2 = np.cumsum(np.concatenate(areas_m2), dtype=float)
        self.area_m2 = float(self._area_so_far_m2[-1])

    def draw(self, count: int, rng: np.random.Generator, in_order: bool = False) -> np.ndarray:
        """Return `POINT`s, in the order of their faces if asked.

        Each is on a random side of its face, since winding says nothing of outside.
        """
        spots = rng.uniform(0, self.area_m2, count)
        face = np.searchsorted(self._area_so_far_m2, np.sort(spots) if in_order else spots)
        weights, points = rng.dirichlet(np.ones(3), count), np.zeros(count, POINT)
        points["part"] = np.searchsorted(self._first_face, face, side="right") - 1
        points["texel"] = 255
        for index in np.unique(points["part"]):
            part, rows = self._parts[index], np.flatnonzero(points["part"] == index)
            faces = part.faces[face[rows] - self._first_face[index]]
            points["r_m"][rows] = np.einsum("ij,ijk->ik", weights[rows], part.vertices_m[faces])
            points["normal"][rows] = face_cross(part.vertices_m, faces)
            if (texture := part.material.color_texture) is not None and part.uv is not None:
                uv = np.einsum("ij,ijk->ik", weights[rows], part.uv[faces])
                points["texel"][rows, : texture.shape[2]] = texels(texture, uv)
        side = rng.choice([-1, 1], (count, 1))
        points["normal"] *= side / np.linalg.norm(points["normal"], axis=1, keepdims=True)
        return points


def mean_color(part: Part) -> np.ndarray:
    """Return the linear colour averaged over the surface, which may use little of its texture."""
    color = np.array(part.material.base_color)
    if part.material.color_texture is None:
        return color
    points = Sampler([part]).draw(_COLOR_SAMPLES, np.random.default_rng(0))
    return color * linear_from_srgb(points["texel"][:, :3]).mean(axis=0)
