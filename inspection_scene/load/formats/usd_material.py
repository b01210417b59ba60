"""Turn USD's materials and display colours into Materials."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom, UsdShade

from inspection_scene.load.formats.specular import with_specular
from inspection_scene.load.formats.usd_shader import UDIM, ShaderInputs
from inspection_scene.load.source import NO_MATERIAL, Source, make_material, stack_bands
from inspection_scene.model import Material

FIRST_TILE = 1001
_PREVIEW_INPUTS = {
    "base_color": "diffuseColor",
    "roughness": "roughness",
    "metallic": "metallic",
    "opacity": "opacity",
}
# As OmniPBR and OmniSurface name them in MDL, and the usual surfaces in MaterialX.
_OTHER_INPUTS = {
    "base_color": "diffuse_color_constant diffuse_reflection_color base_color diffuseColor",
    "tint": "diffuse_tint",
    "metallic": "metallic_constant metalness base_metalness metallic",
    "roughness": "reflection_roughness_constant specular_reflection_roughness specular_roughness "
    "roughness",
}


@dataclass(frozen=True, eq=False)
class Shading:
    """A material, and what it takes from the primvars of a mesh."""

    material: Material
    uv_primvar: str = "st"
    uv_transform: np.ndarray = field(default_factory=lambda: np.array([[1, 0, 0], [0, -1, 1]]))
    """Affine, of shape (2, 3). USD's origin is the texture's bottom-left corner."""
    primvars: dict[str, str] = field(default_factory=dict)
    """The primvar that sets each of these fields of the material."""
    is_tiled: bool = False
    """Whether its textures are UDIM sets, with an image for each unit square of UVs."""


_DISPLAYED = Shading(NO_MATERIAL, primvars={"base_color": "displayColor"})


class UsdMaterials:
    """The materials of one stage, each read once."""

    def __init__(self, source: Source, time: Usd.TimeCode) -> None:
        self._source, self._time = source, time
        self._inputs = ShaderInputs(source, time)
        self._look = cache(self._read_look)
        self._with = cache(_with_values)

    def bound_to(self, prim: Usd.Prim, tile: int | None = None) -> Shading:
        """Return the look of a surface or a subset, with the mean of each primvar that it reads."""
        look = _DISPLAYED
        if found := bound_material(prim):
            found = found.GetPrimInPrototype() if found.IsInstanceProxy() else found
            look = self._look(found, None)
            look = self._look(found, tile) if look.is_tiled else look
        primvars = UsdGeom.PrimvarsAPI(prim.GetParent() if prim.IsA(UsdGeom.Subset) else prim)
        means = []
        for key, name in look.primvars.items():
            primvar = primvars.FindPrimvarWithInheritance(name) if name else None
            if primvar and np.size(values := _values(primvar, self._time)):
                means.append((key, tuple(np.atleast_1d(values.mean(axis=0)))))
            elif look.primvars is not _DISPLAYED.primvars:
                self._source.notes.append(
                    f"Material {look.material.name} reads the primvar {name!r}, which a surface "
                    "lacks, so it is plain there."
                )
        return self._with(look, tuple(means)) if means else look

    def _read_look(self, prim: Usd.Prim, tile: int | None) -> Shading:
        name, usd = prim.GetName(), UsdShade.Material(prim)
        contexts = ("", "mdl", "mtlx")
        surfaces = [shader for c in contexts if (shader := usd.ComputeSurfaceSource(c)[0])]
        if surfaces and surfaces[0].GetShaderId() == "UsdPreviewSurface":
            return self._preview_look(name, surfaces[0], tile)
        return self._other_look(name, surfaces[0] if surfaces else None, tile)

    def _preview_look(self, name: str, surface: UsdShade.Shader, tile: int | None) -> Shading:
        inputs = self._inputs
        is_specular = inputs.value(surface, "useSpecularWorkflow", 0) == 1
        color, color_map = inputs.channel(surface, "diffuseColor", (0.18, 0.18, 0.18), tile)
        metallic, metallic_map = inputs.channel(surface, "metallic", 0.0, tile)
        roughness, roughness_map = inputs.channel(surface, "roughness", 0.5, tile)
        opacity, opacity_map = inputs.channel(surface, "opacity", 1.0, tile)
        if threshold := inputs.value(surface, "opacityThreshold", 0.0):
            if opacity_map is not None:
                opacity_map = (opacity_map / 255 * opacity >= threshold) * np.uint8(255)
            opacity = float(opacity >= threshold)
        rgb = [color_map] * 3
        if color_map is not None and color_map.ndim == 3:
            rgb = list(color_map.transpose(2, 0, 1))
        material = make_material(
            name,
            np.broadcast_to(color, 3),
            0.0 if is_specular else metallic,
            roughness,
            opacity,
            stack_bands([*rgb, opacity_map]),
            stack_bands([None, roughness_map, metallic_map]),
        )
        if is_specular:
            specular, specular_map = inputs.channel(surface, "specularColor", (0, 0, 0), tile)
            factor = np.broadcast_to(specular, 3).astype(float)
            material = with_specular(material, factor, specular_map, dims_diffuse=False)

        ports = [*_PREVIEW_INPUTS.values(), *["specularColor"] * is_specular]
        shaders = (inputs.upstream(surface, port) for port in ports)
        textures = [shader for shader in shaders if inputs.file_name(shader, "file")]
        primvars = {key: inputs.primvar(surface, port) for key, port in _PREVIEW_INPUTS.items()}
        return Shading(
            material,
            *self._uv_source(textures[0] if textures else None),
            primvars={key: primvar for key, primvar in primvars.items() if primvar is not None},
            is_tiled=any(UDIM in inputs.file_name(texture, "file") for texture in textures),
        )

    def _uv_source(self, texture: UsdShade.Shader | None) -> tuple[str, np.ndarray]:
        inputs = self._inputs
        reader, transform = inputs.upstream(texture, "st"), np.eye(3)
        if reader and reader.GetShaderId() == "UsdTransform2d":
            angle = np.radians(inputs.value(reader, "rotation", 0.0))
            rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            transform[:2, :2] = rotation * np.array(inputs.value(reader, "scale", 1.0))
            transform[:2, 2] = inputs.value(reader, "translation", 0.0)
            reader = inputs.upstream(reader, "in")
        return str(inputs.value(reader, "varname", "st")), _DISPLAYED.uv_transform @ transform

    def _other_look(self, name: str, surface: UsdShade.Shader | None, tile: int | None) -> Shading:
        """Take what a shader's well-known inputs say, since its own code cannot be run here."""
        inputs, found = self._inputs, dict[str, Any]()
        for key, ports in _OTHER_INPUTS.items():
            for port in ports.split():
                value = inputs.value(surface, port, None)
                if value is not None and not isinstance(value, UsdShade.Output):
                    found.setdefault(key, np.array(value, float))
        texture = inputs.image(surface, "diffuse_texture", tile)
        file = inputs.file_name(surface, "diffuse_texture")
        has_color = bool(file) or "base_color" in found
        taken = "only its colour and finish are read"
        if not has_color:
            taken = "its surfaces take their display colour, or else are grey"
        self._source.notes.append(f"Material {name} has no UsdPreviewSurface, so {taken}.")
        color = found.get("base_color", NO_MATERIAL.base_color) if texture is None else np.ones(3)
        material = make_material(
            name,
            np.resize(color, 3) * found.get("tint", 1.0),
            float(np.mean(found.get("metallic", NO_MATERIAL.metallic))),
            float(np.mean(found.get("roughness", NO_MATERIAL.roughness))),
            1.0,
            None if texture is None else texture[..., :3],
        )
        primvars = {} if has_color else _DISPLAYED.primvars
        return Shading(material, primvars=primvars, is_tiled=UDIM in file)


def bound_material(prim: Usd.Prim) -> Usd.Prim:
    """Return the material bound for previews or for all purposes, or else for full renders."""
    binding, tokens = UsdShade.MaterialBindingAPI(prim), UsdShade.Tokens
    found = binding.ComputeBoundMaterial(tokens.preview)[0]
    return (found or binding.ComputeBoundMaterial(tokens.full)[0]).GetPrim()


def udim_tiles(uv: np.ndarray) -> np.ndarray:
    """Return the UDIM tile at each of a Part's UVs, whose v runs down from 1."""
    column, row = np.clip(np.nan_to_num([uv[:, 0], 1 - uv[:, 1]]), 0, [[9], [99]]).astype(int)
    return FIRST_TILE + column + 10 * row


def _values(primvar: UsdGeom.Primvar, time: Usd.TimeCode) -> np.ndarray:
    """Return a row for each element, also where the primvar is one value and not an array."""
    values = primvar.ComputeFlattened(time)
    if values is None:
        return np.zeros(0)
    return np.array(values if primvar.GetTypeName().isArray else [values])


def _with_values(look: Shading, means: tuple[tuple[str, tuple[float, ...]], ...]) -> Shading:
    changes: dict[str, Any] = {}
    for key, mean in means:
        values = np.clip(np.nan_to_num(np.resize(mean, 3)), 0, 1).tolist()
        changes[key] = tuple(values) if key == "base_color" else values[0]
    return replace(look, material=replace(look.material, **changes))
