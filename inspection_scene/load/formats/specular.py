"""Turn materials of the specular workflow, in glTF and USD, into metallic ones."""

from dataclasses import replace

import numpy as np

from inspection_scene.load.source import make_material, stack_bands
from inspection_scene.model import Material
from inspection_scene.render.sensor import linear_from_srgb, srgb_from_linear

_F0 = 0.04
"""What a non-metal reflects at normal incidence."""


def with_specular(
    material: Material, factor: np.ndarray, texture: np.ndarray | None, dims_diffuse: bool
) -> Material:
    """Return the metallic form of a material whose base colour is its diffuse colour.

    The specular colour is a linear factor times an sRGB texture. In glTF it dims the diffuse one.
    """
    color_map, finish_map = material.color_texture, material.metallic_roughness_texture
    if texture is None and np.max(factor) <= _F0 + 1e-6:
        return material
    if texture is None and color_map is None:
        color, metallic = _metallic_form(np.array(material.base_color), factor, dims_diffuse)
        return replace(material, base_color=tuple(color.tolist()), metallic=metallic.item())
    bands = stack_bands([*_bands(color_map, 4), *_bands(texture, 3)])
    assert bands is not None
    diffuse = linear_from_srgb(bands[..., :3]) * material.base_color
    specular = linear_from_srgb(bands[..., 4:]) * factor
    color, metallic = _metallic_form(diffuse, specular, dims_diffuse)
    metallic_map = np.rint(255 * metallic[..., 0]).astype(np.uint8)
    return make_material(
        material.name,
        np.ones(3),
        1.0,
        material.roughness,
        material.opacity,
        np.dstack([srgb_from_linear(color), bands[..., 3]]),
        stack_bands([*_bands(finish_map, 2), metallic_map]),
    )


def _bands(texture: np.ndarray | None, count: int) -> list[np.ndarray | None]:
    given = [] if texture is None else list(np.atleast_3d(texture).transpose(2, 0, 1))
    return [*(given * 3 if len(given) == 1 else given), *[None] * count][:count]


def _metallic_form(
    diffuse: np.ndarray, specular: np.ndarray, dims_diffuse: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the base colour c and the metallic m that reflect alike, for colours (..., 3).

        diffuse = (1 - F0) (1 - m) c        specular = F0 (1 - m) + m c

    The brightest channels give a quadratic in 1 - m, and the sum of the two equations gives c.
    """
    specular = np.clip(specular, 0, 1)
    s = specular.max(axis=-1, keepdims=True)
    reflected = diffuse * (1 - s) if dims_diffuse else diffuse
    d = reflected.max(axis=-1, keepdims=True) / (1 - _F0)
    plain = (s + d - np.sqrt(np.maximum((s + d) ** 2 - 4 * _F0 * d, 0))) / (2 * _F0)
    color = np.clip((reflected + specular - _F0 * plain) / (1 - _F0 * plain), 0, 1)
    return np.where(s > _F0, color, diffuse), np.where(s > _F0, np.clip(1 - plain, 0, 1), 0.0)
