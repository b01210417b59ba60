"""What a target's surface is like at a point."""

import numpy as np

from inspection_scene.load.source import texels
from inspection_scene.model import TargetModel
from inspection_scene.render.sensor import linear_from_srgb


def finish_at(
    model: TargetModel, part_id: np.ndarray, face_id: np.ndarray, r_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the linear colour, the roughness and the metallic at points on faces.

    Ids are as in `Hits`. With no part all are zero, and with no face they are those at uv (0, 0).
    """
    from trimesh.triangles import points_to_barycentric

    finish = np.zeros((len(r_m), 5))
    for i in np.unique(part_id[part_id >= 0]):
        part, rows = model.parts[i], np.flatnonzero(part_id == i)
        material, uv, on_face = part.material, np.zeros((len(rows), 2)), face_id[rows] >= 0
        if part.uv is not None and on_face.any():
            faces = part.faces[face_id[rows[on_face]]]
            shares = points_to_barycentric(part.vertices_m[faces], r_m[rows[on_face]], "cross")
            uv[on_face] = np.einsum("ij,ijk->ik", np.nan_to_num(shares).clip(0, 1), part.uv[faces])
        finish[rows] = *material.base_color, material.roughness, material.metallic
        if material.color_texture is not None:
            finish[rows, :3] *= linear_from_srgb(texels(material.color_texture, uv)[:, :3])
        if material.metallic_roughness_texture is not None:
            finish[rows, 3:] *= texels(material.metallic_roughness_texture, uv)[:, 1:] / 255
    return finish[:, :3], finish[:, 3], finish[:, 4]
