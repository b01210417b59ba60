"""A target model as Mitsuba shapes, scaled to a bounding radius of 1."""

from collections import defaultdict
from typing import Any

import mitsuba as mi
import numpy as np

from inspection_scene.model import Material, Part, TargetModel
from inspection_scene.sensor import linear_from_srgb

MIN_ROUGHNESS = 0.1
"""The Sun is a point here. This spreads its mirror image over about the width of its disc."""


def build_shapes(model: TargetModel) -> dict[str, Any]:
    """Return one mesh for each material, by name, in the current Mitsuba variant."""
    groups = defaultdict(list)
    for part in model.parts:
        groups[part.material, part.normals is None].append(part)
    return {
        f"shape{index}": _mesh(parts, model.radius_m) for index, parts in enumerate(groups.values())
    }


def _mesh(parts: list[Part], radius_m: float) -> Any:
    starts = np.cumsum([0] + [len(part.vertices_m) for part in parts])
    faces = np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=False)])
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(_bsdf(parts[0].material))
    smooth = parts[0].normals is not None
    mesh = mi.Mesh("", int(starts[-1]), len(faces), properties, smooth, True)
    params = mi.traverse(mesh)
    params["faces"] = faces.astype(np.uint32).ravel()
    params["vertex_positions"] = np.concatenate([p.vertices_m / radius_m for p in parts]).ravel()
    params["vertex_texcoords"] = np.concatenate(
        [np.zeros_like(p.vertices_m[:, :2]) if p.uv is None else p.uv for p in parts]
    ).ravel()
    params.update()
    if smooth:
        params["vertex_normals"] = np.concatenate([part.normals for part in parts]).ravel()
        params.update()
    return mesh


def _bitmap(values: np.ndarray) -> dict[str, Any]:
    return {"type": "bitmap", "bitmap": mi.Bitmap(values.astype(np.float32)), "raw": True}


def _bsdf(material: Material) -> dict[str, Any]:
    color = {"type": "rgb", "value": list(material.base_color)}
    if material.color_texture is not None:
        color = _bitmap(linear_from_srgb(material.color_texture[..., :3]) * material.base_color)
    surface = {
        "type": "principled",
        "base_color": color,
        "metallic": float(material.metallic),
        "roughness": max(float(material.roughness), MIN_ROUGHNESS),
    }
    return {"type": "twosided", "surface": surface}
