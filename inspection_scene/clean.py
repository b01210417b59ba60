"""Bring a file's meshes into the target frame, without the triangles that add nothing."""

from dataclasses import replace

import numpy as np

from inspection_scene.source import Mesh

_ODD_CONSTANTS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def without_unused_vertices(mesh: Mesh) -> Mesh:
    """Return the mesh with only the vertices that its faces use."""
    used = np.zeros(len(mesh.vertices), bool)
    used[mesh.faces] = True
    if used.all():
        return mesh
    return replace(
        mesh,
        vertices=mesh.vertices[used],
        faces=(np.cumsum(used) - 1)[mesh.faces],
        normals=None if mesh.normals is None else mesh.normals[used],
        uv=None if mesh.uv is None else mesh.uv[used],
    )


def face_cross(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Return each triangle's normal, times twice its area."""
    first = vertices[faces[:, 0]]
    return np.cross(vertices[faces[:, 1]] - first, vertices[faces[:, 2]] - first)


def without_degenerate_triangles(meshes: list[Mesh], min_area: float = 0.0) -> list[Mesh]:
    """Drop triangles whose area is no more than the least."""
    twice_areas = (np.linalg.norm(face_cross(m.vertices, m.faces), axis=1) for m in meshes)
    return _keep(meshes, [twice_area > 2 * min_area for twice_area in twice_areas])


def without_repeated_triangles(meshes: list[Mesh]) -> list[Mesh]:
    """Drop repeats of a triangle, in either winding.

    Coordinates are float32. Of several repeats, the first of the most opaque stays.
    """
    order = sorted(range(len(meshes)), key=lambda i: -meshes[i].material.opacity)
    keys = [_triangle_keys(meshes[i]) for i in order]
    is_first = np.zeros(sum(map(len, keys)), bool)
    is_first[np.unique(np.concatenate(keys), return_index=True)[1]] = True
    masks = dict(zip(order, np.split(is_first, np.cumsum([len(k) for k in keys])), strict=False))
    return _keep(meshes, [masks[i] for i in range(len(meshes))])


def _keep(meshes: list[Mesh], masks: list[np.ndarray]) -> list[Mesh]:
    return [
        without_unused_vertices(replace(mesh, faces=mesh.faces[mask]))
        for mesh, mask in zip(meshes, masks, strict=True)
        if mask.any()
    ]


def _triangle_keys(mesh: Mesh) -> np.ndarray:
    """Hash each triangle's corner positions to 64 bits, whatever their order."""
    bits = (mesh.vertices + np.float32(0)).view(np.uint32)  # Adding zero turns -0 into 0.
    key = np.zeros(len(bits), np.uint64)
    for column, constant in zip(bits.T, _ODD_CONSTANTS, strict=True):
        key = (key ^ column) * constant
        key ^= key >> np.uint64(32)
    return key[mesh.faces].sum(axis=1, dtype=np.uint64)


def enclosing_centre(points: np.ndarray) -> np.ndarray:
    """Return the centre of the smallest sphere around the points, its radius within 0.1%.

    Pairwise Frank-Wolfe steps on a core set, which grows by the farthest point left outside.
    """
    core = points[np.r_[points.argmin(axis=0), points.argmax(axis=0)]].astype(float)
    centre = (core.min(axis=0) + core.max(axis=0)) / 2
    best_centre, best_radius2 = centre, np.inf
    for _ in range(30):
        offset = points - centre.astype(points.dtype)
        distance2 = np.einsum("ij,ij->i", offset, offset)
        if distance2.max() < best_radius2:
            best_centre, best_radius2 = centre, distance2.max()
        core = np.vstack([core, points[distance2.argmax()]])
        centre, lower_bound = _core_sphere(core)
        if best_radius2 <= 1.001**2 * lower_bound:
            break
    return best_centre


def _core_sphere(core: np.ndarray) -> tuple[np.ndarray, float]:
    """Return a centre for a few points, and a lower bound on the least squared radius."""
    weights = np.full(len(core), 1 / len(core))
    for _ in range(500):
        centre = weights @ core
        distance2 = np.sum((core - centre) ** 2, axis=1)
        far, near = distance2.argmax(), np.where(weights > 0, distance2, np.inf).argmin()
        gap = distance2[far] - distance2[near]
        if gap <= 1e-6 * distance2[far]:
            break
        step = min(weights[near], gap / (2 * np.sum((core[far] - core[near]) ** 2)))
        weights[far] += step
        weights[near] -= step
    return centre, float(weights @ distance2)
