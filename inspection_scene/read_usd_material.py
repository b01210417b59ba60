"""Turn UsdPreviewSurface networks into Materials."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pxr import Ar, Usd, UsdGeom, UsdShade

from inspection_scene.model import Material
from inspection_scene.source import NO_MATERIAL, Source, make_material

_CHANNELS: dict[str, Any] = {"r": 0, "g": 1, "b": 2, "a": 3, "rgb": slice(3), "rgba": slice(3)}


@dataclass(frozen=True, eq=False)
class Look:
    """A material, and how a mesh's primvar becomes its UVs."""

    material: Material
    uv_primvar: str = "st"
    uv_transform: np.ndarray = field(default_factory=lambda: np.array([[1, 0, 0], [0, -1, 1]]))
    """Affine, of shape (2, 3). USD's origin is the texture's bottom-left corner."""


class UsdMaterials:
    """The materials of one stage, each read once."""

    def __init__(self, source: Source, time: Usd.TimeCode) -> None:
        self._source, self._time = source, time
        self._look = cache(self._read_look)
        self._image = cache(self._read_image)
        self._plain = cache(lambda color: Look(make_material("", color, 0.0, 0.6, 1.0)))

    def bound_to(self, prim: Usd.Prim) -> Look:
        """Return the look of a surface or a subset: its material, or else its display colour."""
        binding = UsdShade.MaterialBindingAPI(prim)
        if material := binding.ComputeBoundMaterial(UsdShade.Tokens.preview)[0]:
            found = material.GetPrim()
            return self._look(found.GetPrimInPrototype() if found.IsInstanceProxy() else found)
        display = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance("displayColor")
        if display and (colors := display.ComputeFlattened(self._time)):
            return self._plain(tuple(np.array(colors).mean(axis=0)))
        return Look(NO_MATERIAL)

    def _input(self, shader: UsdShade.Shader | None, name: str, default: Any) -> Any:
        """Return an input's value, following connections. It is a Shader output if computed."""
        port = shader.GetInput(name) if shader else None
        for attribute in port.GetValueProducingAttributes() if port else []:
            if UsdShade.Output.IsOutput(attribute):
                return UsdShade.Output(attribute)
            if (value := attribute.Get(self._time)) is not None:
                return value
        return default

    def _upstream(self, shader: UsdShade.Shader | None, name: str) -> UsdShade.Shader | None:
        value = self._input(shader, name, None)
        return UsdShade.Shader(value.GetPrim()) if isinstance(value, UsdShade.Output) else None

    def _read_image(self, name: str, resolved: str) -> np.ndarray | None:
        if not resolved:
            return self._source.texture(name)
        self._source.side_files.add(Path(Ar.SplitPackageRelativePathOuter(resolved)[0]))
        asset = Ar.GetResolver().OpenAsset(Ar.ResolvedPath(resolved))
        return self._source.texture(name, bytes(asset.GetBuffer()))

    def _channel(
        self, surface: UsdShade.Shader, name: str, default: Any
    ) -> tuple[Any, np.ndarray | None]:
        """Return one input of the surface as a factor and, if it has one, a texture."""
        value = self._input(surface, name, default)
        if not isinstance(value, UsdShade.Output):
            return value, None
        shader = UsdShade.Shader(value.GetPrim())
        file = self._input(shader, "file", None)
        image = self._image(file.path, file.resolvedPath) if file else None
        if image is None:
            return default, None
        channel = _CHANNELS[value.GetBaseName()]
        scale = np.array(self._input(shader, "scale", [1.0] * 4))[channel]
        bias = np.array(self._input(shader, "bias", [0.0] * 4))[channel]
        if not np.any(bias):
            return scale, image[..., channel]
        biased = np.clip(image[..., channel] * scale + 255 * bias, 0, 255)
        return np.ones_like(scale), biased.astype(np.uint8)

    def _read_look(self, prim: Usd.Prim) -> Look:
        name, surface = prim.GetName(), UsdShade.Material(prim).ComputeSurfaceSource()[0]
        if not surface or surface.GetShaderId() != "UsdPreviewSurface":
            self._source.notes.append(f"Material {name} has no UsdPreviewSurface, so it is grey.")
            return Look(Material(name))
        color, color_map = self._channel(surface, "diffuseColor", (0.18, 0.18, 0.18))
        metallic, metallic_map = self._channel(surface, "metallic", 0.0)
        roughness, roughness_map = self._channel(surface, "roughness", 0.5)
        opacity, opacity_map = self._channel(surface, "opacity", 1.0)
        if threshold := self._input(surface, "opacityThreshold", 0.0):
            if opacity_map is not None:
                opacity_map = (opacity_map / 255 * opacity >= threshold) * np.uint8(255)
            opacity = float(opacity >= threshold)
        rgb = [color_map] * 3
        if color_map is not None and color_map.ndim == 3:
            rgb = list(color_map.transpose(2, 0, 1))
        material = make_material(
            name,
            np.broadcast_to(color, 3),
            metallic,
            roughness,
            opacity,
            _stack([*rgb, opacity_map]),
            _stack([None, roughness_map, metallic_map]),
        )

        inputs = ("diffuseColor", "roughness", "metallic", "opacity")
        texture = next(filter(None, (self._upstream(surface, name) for name in inputs)), None)
        reader, transform = self._upstream(texture, "st"), np.eye(3)
        if reader and reader.GetShaderId() == "UsdTransform2d":
            angle = np.radians(self._input(reader, "rotation", 0.0))
            rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            transform[:2, :2] = rotation * np.array(self._input(reader, "scale", 1.0))
            transform[:2, 2] = self._input(reader, "translation", 0.0)
            reader = self._upstream(reader, "in")
        primvar = str(self._input(reader, "varname", "st"))
        return Look(material, primvar, Look(material).uv_transform @ transform)


def _stack(bands: list[np.ndarray | None]) -> np.ndarray | None:
    """Join one-channel images of any sizes. An absent one is white, which leaves its factor."""
    given = [band for band in bands if band is not None]
    if not given:
        return None
    height, width = max((band.shape[:2] for band in given), key=np.prod)
    white = np.full((height, width), 255, np.uint8)
    return np.dstack(
        [
            white if b is None else np.asarray(Image.fromarray(b).resize((width, height)))
            for b in bands
        ]
    )
