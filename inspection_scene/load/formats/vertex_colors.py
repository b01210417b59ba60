"""Turn the colours of a mesh's vertices or faces into a few plain materials."""

from dataclasses import replace

import numpy as np

from inspection_scene.load.clean import without_unused_vertices
from inspection_scene.load.source import Mesh
from inspection_scene.render.sensor import srgb_from_linear


def color_groups(srgb: np.ndarray) -> np.ndarray:
    """Number uint8 colours by four levels a channel."""
    return (srgb // 64) @ [16, 4, 1]


def painted(mesh: Mesh, face_colors: np.ndarray) -> list[Mesh]:
    """Split a mesh by its faces' linear colours, which replace the material's base colour.

    A textured mesh stays whole and takes the mean, so that its texture is stored once.
    """
    colors, material = np.clip(np.nan_to_num(face_colors), 0, 1), mesh.material
    if np.allclose(colors, material.base_color):
        return [mesh]
    group = color_groups(srgb_from_linear(colors))
    if material.color_texture is not None or material.metallic_roughness_texture is not None:
        group[:] = 0
    meshes = []
    for index in np.unique(group):
        red, green, blue = colors[group == index].mean(axis=0, dtype=float).tolist()
        plain = replace(material, base_color=(red, green, blue))
        piece = replace(mesh, material=plain, faces=mesh.faces[group == index])
        meshes.append(without_unused_vertices(piece))
    return meshes
