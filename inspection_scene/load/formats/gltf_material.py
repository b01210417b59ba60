"""Turn glTF's materials into Materials."""

from collections.abc import Callable
from typing import Any

import numpy as np

from inspection_scene.load.formats.specular import with_specular
from inspection_scene.load.source import make_material
from inspection_scene.model import Material

Json = dict[str, Any]


def gltf_material(
    material: Json, name: str, image: Callable[[Json | None], np.ndarray | None]
) -> tuple[Material, Json]:
    """Return a material, and the texture reference that says how its UVs are made.

    `image` returns the RGBA texels of a texture reference.
    """
    pbr, extensions = material.get("pbrMetallicRoughness", {}), material.get("extensions", {})
    glossy = None if pbr else extensions.get("KHR_materials_pbrSpecularGlossiness")
    if glossy is None:
        color, color_info = pbr.get("baseColorFactor", [1.0] * 4), pbr.get("baseColorTexture")
        metallic, roughness = pbr.get("metallicFactor", 1.0), pbr.get("roughnessFactor", 1.0)
        finish_info = pbr.get("metallicRoughnessTexture")
    else:
        color, color_info = glossy.get("diffuseFactor", [1.0] * 4), glossy.get("diffuseTexture")
        metallic, roughness = 0.0, 1.0 - glossy.get("glossinessFactor", 1.0)
        finish_info = glossy.get("specularGlossinessTexture")
    texture, finish = image(color_info), image(finish_info)
    specular_map = None
    if glossy is not None and finish is not None:
        rough = np.rint(255 - np.clip(1 - roughness, 0, 1) * finish[..., 3]).astype(np.uint8)
        specular_map, finish, roughness = finish[..., :3], np.dstack([rough] * 3), 1.0

    mode, cutoff = material.get("alphaMode", "OPAQUE"), material.get("alphaCutoff", 0.5)
    opacity = color[3] if mode == "BLEND" else 1.0
    if mode == "MASK" and texture is None:
        opacity = float(color[3] >= cutoff)
    elif mode != "BLEND" and texture is not None:
        solid = (texture[..., 3] / 255 * color[3] >= cutoff) | (mode == "OPAQUE")
        texture = np.dstack([texture[..., :3], solid * np.uint8(255)])
    opacity *= 1 - extensions.get("KHR_materials_transmission", {}).get("transmissionFactor", 0)
    made = make_material(name, color, metallic, roughness, opacity, texture, finish)
    # Without its texture, the factor alone would make a mirror of the whole surface.
    if glossy is not None and (finish_info is None or specular_map is not None):
        factor = np.array(glossy.get("specularFactor", [1.0] * 3), float)
        made = with_specular(made, factor, specular_map, dims_diffuse=True)
    return made, color_info or finish_info or {}
