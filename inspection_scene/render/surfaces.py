"""A target as the tracers want it: one mesh and one texture a material, at a radius of 1."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from PIL import Image

from inspection_scene.load.clean import joined
from inspection_scene.model import Material, Part, TargetModel
from inspection_scene.render.sensor import linear_from_srgb

SUN_IRRADIANCE = 0.9 * np.pi / 1.01
"""Makes a white matte plate read 0.9. Its faint gloss adds 1% to Lambert's 1 / pi."""
MIN_ROUGHNESS = 0.08
"""The Sun is a point here. This spreads its mirror image a little wider than its disc."""
MAX_TEXELS = 2**24
"""Past this many in all, the largest textures are halved."""


@dataclass(frozen=True, eq=False)
class Surface:
    """The triangles that share a material."""

    vertices: np.ndarray
    faces: np.ndarray
    normals: np.ndarray | None
    uv: np.ndarray
    color: np.ndarray
    """uint8 of shape (H, W, 4): the square roots of linear R, G and B, then opacity."""
    finish: np.ndarray
    """uint8 of shape (H, W, 2), or (1, 1, 2): roughness and metallic."""
    material_id: int

    @property
    def opaque(self) -> bool:
        """Whether no light passes anywhere."""
        return bool(self.color[..., 3].min() == 255)


def build_surfaces(model: TargetModel) -> list[Surface]:
    """Merge the parts by material, and fold each material's factors into its textures."""
    groups = defaultdict(list)
    for part in model.parts:
        groups[part.material, part.normals is None].append(part)
    ids = model.material_of_part.tolist()
    materials = dict(zip((part.material for part in model.parts), ids, strict=True))
    textures = [t for m in materials for t in (m.color_texture, m.metallic_roughness_texture)]
    sizes = np.array([t.shape[:2] for t in textures if t is not None]).reshape(-1, 2)
    limit_px = 4096
    while np.minimum(sizes, limit_px).prod(axis=1).sum() > MAX_TEXELS:
        limit_px //= 2
    baked = {m: (_color(m, limit_px), _finish(m, limit_px), i) for m, i in materials.items()}
    return [_merge(parts, model.radius_m, *baked[m]) for (m, _), parts in groups.items()]


def _merge(
    parts: list[Part], radius_m: float, color: np.ndarray, finish: np.ndarray, material_id: int
) -> Surface:
    vertices_m, faces = joined([(part.vertices_m, part.faces) for part in parts])
    normals = [part.normals for part in parts if part.normals is not None]
    uv = [np.zeros_like(part.vertices_m[:, :2]) if part.uv is None else part.uv for part in parts]
    return Surface(
        vertices=(vertices_m / radius_m).astype(np.float32),
        faces=faces,
        normals=np.concatenate(normals, dtype=np.float32) if normals else None,
        uv=np.concatenate(uv, dtype=np.float32),
        color=color,
        finish=finish,
        material_id=material_id,
    )


def _color(material: Material, limit_px: int) -> np.ndarray:
    code = np.arange(256)
    rgb = np.sqrt(np.outer(material.base_color, linear_from_srgb(code)))
    tables = np.vstack([rgb, material.opacity * code / 255])
    return _bake(material.color_texture, (0, 1, 2, 3), tables, limit_px)


def _finish(material: Material, limit_px: int) -> np.ndarray:
    tables = np.outer([material.roughness, material.metallic], np.arange(256) / 255)
    tables[0] = np.maximum(tables[0], MIN_ROUGHNESS)
    return _bake(material.metallic_roughness_texture, (1, 2), tables, limit_px)


def _bake(
    texture: np.ndarray | None, channels: tuple[int, ...], tables: np.ndarray, limit_px: int
) -> np.ndarray:
    """Pass each channel through its table of 256 values. A missing channel counts as 255."""
    if texture is None:
        texture = np.full((1, 1, 3), 255, np.uint8)
    size = (min(texture.shape[1], limit_px), min(texture.shape[0], limit_px))
    bands = [band.resize(size, Image.Resampling.BOX) for band in Image.fromarray(texture).split()]
    bands.append(Image.new("L", size, 255))
    codes = np.rint(255 * tables.clip(0, 1)).astype(int).tolist()
    baked = [bands[c].point(code) for c, code in zip(channels, codes, strict=True)]
    return np.dstack([np.asarray(band) for band in baked])
