"""Measure and join meshes, and drop the triangles and vertices that add nothing."""

from dataclasses import replace

import numpy as np

from inspection_scene.load.source import Mesh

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


def face_areas(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Return each triangle's area."""
    return np.linalg.norm(face_cross(vertices, faces), axis=1) / 2


def joined(meshes: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Return several pairs of vertices and faces as one."""
    vertices, faces = zip(*meshes, strict=True)
    starts = np.cumsum([0, *map(len, vertices[:-1])])
    return np.concatenate(vertices), np.concatenate([*map(np.add, faces, starts)])


def without_degenerate_triangles(meshes: list[Mesh], min_area: float = 0.0) -> list[Mesh]:
    """Drop triangles whose area is no more than the least."""
    return _keep(meshes, [face_areas(m.vertices, m.faces) > min_area for m in meshes])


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
