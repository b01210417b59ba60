"""Cast rays at a target."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from gnc_core.parallel import in_threads
from inspection_scene.model import Material, TargetModel

MIN_BLOCKING_OPACITY = 0.5
_RAYS_PER_THREAD = 8000


@dataclass(frozen=True, eq=False)
class Hits:
    """Where each of N rays first meets the target."""

    distance_m: np.ndarray
    """Infinite for a miss."""
    part_id: np.ndarray
    """An index into the model's parts; -1 for a miss."""
    face_id: np.ndarray
    """An index into that part's faces; -1 for a miss."""
    normal: np.ndarray
    """The triangle's unit normal on the side that the ray met, shape (N, 3); zero for a miss."""


class RayCaster:
    """Rays in the target frame. Origins and unit directions broadcast to shape (N, 3).

    Both sides of a triangle stop a ray, unless its material is mostly transparent.
    """

    def __init__(self, model: TargetModel) -> None:
        self.offset_m = 2e-4 * model.radius_m
        """Lift a ray this far off a surface. It clears rounding, and the gap that 14-bit mesh
        compression opens between coincident sheets, and is a small fraction of a pixel."""
        self._radius_m = model.radius_m
        self._scene = EmbreeScene(robust=True)  # Or rays slip between adjacent triangles.
        self.part_ids = np.flatnonzero([_blocks(part.material) for part in model.parts])
        """The parts that stop rays."""
        for part in (model.parts[i] for i in self.part_ids):
            TriangleMesh(self._scene, self._scaled(part.vertices_m), part.faces)
        self.blocked(np.zeros(3), np.ones(3))  # The first ray builds the tree, and threads race to.

    def blocked(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Return whether each ray meets the target on its way to infinity."""
        rays, run = self._rays(origins, directions), partial(self._scene.run, query="OCCLUDED")
        if (shares := len(rays[0]) // _RAYS_PER_THREAD) < 2:
            return run(*rays) != -1
        return np.concatenate(in_threads(run, *(np.array_split(a, shares) for a in rays))) != -1

    def first_hit(self, origins: np.ndarray, directions: np.ndarray) -> Hits:
        """Return the nearest surface along each ray."""
        origins, directions = self._rays(origins, directions)
        found = self._scene.run(origins, directions, output=True)
        hit = found["geomID"] != -1
        facing = found["Ng"][hit].astype(float)
        facing /= np.linalg.norm(facing, axis=1, keepdims=True)
        facing[np.einsum("ij,ij->i", facing, directions[hit]) > 0] *= -1
        normal = np.zeros((len(hit), 3))
        normal[hit] = facing
        return Hits(
            distance_m=np.where(hit, found["tfar"].astype(float) * self._radius_m, np.inf),
            part_id=np.append(self.part_ids, -1)[found["geomID"]],
            face_id=np.where(hit, found["primID"], -1),
            normal=normal,
        )

    def _scaled(self, points_m: np.ndarray) -> np.ndarray:
        return (np.asarray(points_m) / self._radius_m).astype(np.float32)

    def _rays(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        origins, directions = np.broadcast_arrays(self._scaled(origins), directions)
        return (
            np.array(origins, np.float32, order="C").reshape(-1, 3),
            np.array(directions, np.float32, order="C").reshape(-1, 3),
        )


def _blocks(material: Material) -> bool:
    texture = material.color_texture
    has_alpha = texture is not None and texture.shape[2] == 4
    alpha = texture[..., 3].mean() / 255 if texture is not None and has_alpha else 1.0
    return material.opacity * alpha >= MIN_BLOCKING_OPACITY


def cone_directions(count: int, half_angle_rad: float) -> np.ndarray:
    """Return unit vectors spread evenly, on a Fibonacci spiral, within an angle of +z."""
    index = np.arange(count)
    z = 1 - (1 - np.cos(half_angle_rad)) * (index + 0.5) / count
    azimuth, radius = index * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - z**2)
    return np.column_stack([radius * np.cos(azimuth), radius * np.sin(azimuth), z])


def tangent_frames(normal: np.ndarray) -> np.ndarray:
    """Return two tangents and the normal as the rows of a matrix, for each of N unit normals."""
    tangent = np.cross(normal, np.eye(3)[np.abs(normal).argmin(axis=1)])
    tangent /= np.linalg.norm(tangent, axis=1, keepdims=True)
    return np.stack([tangent, np.cross(normal, tangent), normal], axis=1)
