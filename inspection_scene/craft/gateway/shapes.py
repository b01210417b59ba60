"""Triangle meshes of simple solids. Texture coordinates are distances along the surface."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gnc_core.rotations import unit
from inspection_scene.load.clean import face_areas, joined

Vector = Sequence[float] | np.ndarray
X, Y, Z = np.eye(3)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles wound anticlockwise seen from outside, with a normal and a uv at each vertex."""

    vertices_m: np.ndarray
    faces: np.ndarray
    normals: np.ndarray
    uv_m: np.ndarray

    def placed(self, origin_m: Vector, axis: Vector = Z, side: Vector | None = None) -> "Mesh":
        """Move the mesh to origin_m, with its z along axis and its x towards side."""
        z = unit(np.asarray(axis, float))
        y = unit(np.cross(z, np.eye(3)[np.argmin(abs(z))] if side is None else side))
        rows = np.array([np.cross(y, z), y, z])
        return replace(
            self, vertices_m=self.vertices_m @ rows + origin_m, normals=self.normals @ rows
        )


def merge(meshes: Iterable[Mesh]) -> Mesh:
    """Join meshes into one."""
    meshes = list(meshes)
    return Mesh(
        *joined([(mesh.vertices_m, mesh.faces) for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.uv_m for mesh in meshes]),
    )


def _grid(points_m: np.ndarray, normals: np.ndarray, uv_m: np.ndarray) -> Mesh:
    """Triangulate an (N, M, 3) lattice, leaving out the triangles that collapse at a pole."""
    index = np.arange(points_m[..., 0].size).reshape(points_m.shape[:2])
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    vertices_m = points_m.reshape(-1, 3)
    faces = faces[face_areas(vertices_m, faces) > 5e-11]
    return Mesh(vertices_m, faces, unit(normals).reshape(-1, 3), uv_m.reshape(-1, 2))


def sheet(width_m: float, length_m: float, height_m: np.ndarray | None = None) -> Mesh:
    """A rectangle about the origin that faces +z, lifted by a lattice of heights if given."""
    height_m = np.zeros((2, 2)) if height_m is None else height_m
    us, vs = np.linspace(0, width_m, len(height_m)), np.linspace(0, length_m, height_m.shape[1])
    u, v = np.meshgrid(us, vs, indexing="ij")
    du, dv = np.gradient(height_m, us, vs)
    return _grid(
        np.dstack([u - width_m / 2, v - length_m / 2, height_m]),
        np.dstack([-du, -dv, np.ones_like(u)]),
        np.dstack([u, v]),
    )


def box(centre_m: Vector, size_m: Vector, crinkle: np.random.Generator | None = None) -> Mesh:
    """An axis-aligned box. Given a generator, its faces bulge and crease as loose foil does."""
    sides = []
    for k in range(3):
        i, j = (k + 1) % 3, (k + 2) % 3
        for outward in (np.eye(3)[k], -np.eye(3)[k]):
            height_m = None
            if crinkle is not None:
                inner = (int(size_m[i] / 0.14) + 1, int(size_m[j] / 0.14) + 1)
                height_m = np.pad(crinkle.uniform(0, 0.07, inner), 1)
            side = sheet(size_m[i], size_m[j], height_m)
            sides.append(side.placed(centre_m + outward * size_m[k] / 2, outward, np.eye(3)[i]))
    return merge(sides)


def revolve(profile_m: Sequence[Vector] | np.ndarray, segments: int = 32) -> Mesh:
    """Spin a smooth curve of (radius, z) points about z. It faces outward where z rises."""
    radius_m, z_m = np.asarray(profile_m, float).T
    along_m = np.r_[0, np.cumsum(np.hypot(np.diff(radius_m), np.diff(z_m)))]
    angle = np.linspace(0, 2 * np.pi, segments + 1)[:, None]
    cos, sin, one = np.cos(angle), np.sin(angle), np.ones_like(angle)
    dr, dz = np.gradient(radius_m, along_m), np.gradient(z_m, along_m)
    points_m = np.dstack([cos * radius_m, sin * radius_m, one * z_m])
    is_flat = np.ptp(z_m) < 0.42 * np.ptp(radius_m)  # Wrapping would pinch its texture to a point.
    uv_m = (
        points_m[..., :2]
        if is_flat
        else np.dstack(np.broadcast_arrays(angle * radius_m.max(), along_m))
    )
    return _grid(points_m, np.dstack([cos * dz, sin * dz, one * -dr]), uv_m)


def lathe(profile_m: Sequence[Vector], segments: int = 32) -> Mesh:
    """As revolve, with a sharp edge at every point of the profile."""
    return merge(revolve(edge, segments) for edge in pairwise(profile_m))


def rod(start_m: Vector, end_m: Vector, radius_m: float, segments: int = 8) -> Mesh:
    """A closed cylinder between two points."""
    axis_m = np.subtract(end_m, start_m)
    length_m = float(np.linalg.norm(axis_m))
    profile_m = [(0, 0), (radius_m, 0), (radius_m, length_m), (0, length_m)]
    return lathe(profile_m, segments).placed(start_m, axis_m)


def capsule(radius_m: float, length_m: float) -> Mesh:
    """A round-ended vessel along z, centred on the origin."""
    angle = np.linspace(0, np.pi / 2, 7)
    cap_m = np.c_[radius_m * np.sin(angle), radius_m * (1 - np.cos(angle)) - length_m / 2]
    return revolve(np.r_[cap_m, cap_m[::-1] * (1, -1)], 24)


def dish(radius_m: float, segments: int = 32, rings: int = 7) -> Mesh:
    """A paraboloid that opens towards +z, with its focus one radius above its vertex."""
    r_m = np.linspace(radius_m, 0, rings)
    return revolve(np.c_[r_m, r_m**2 / (4 * radius_m)], segments)
