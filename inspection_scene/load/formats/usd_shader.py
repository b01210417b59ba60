"""Read the inputs of USD's shaders: values, connections and textures."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Ar, Usd, UsdShade

from inspection_scene.load.source import Source

UDIM = "<UDIM>"
_CHANNELS: dict[str, Any] = {"r": 0, "g": 1, "b": 2, "a": 3, "rgb": slice(3), "rgba": slice(3)}


class ShaderInputs:
    """The inputs of one stage's shaders at one time. Each image is decoded once."""

    def __init__(self, source: Source, time: Usd.TimeCode) -> None:
        self._source, self._time = source, time
        self._image = cache(self._read_image)

    def value(self, shader: UsdShade.Shader | None, name: str, default: Any) -> Any:
        """Return an input's value, following connections. It is a Shader output if computed."""
        attribute = self._producer(shader, name)
        if attribute is None:
            return default
        if UsdShade.Output.IsOutput(attribute):
            return UsdShade.Output(attribute)
        return attribute.Get(self._time)

    def upstream(self, shader: UsdShade.Shader | None, name: str) -> UsdShade.Shader | None:
        """Return the shader that computes an input, if one does."""
        value = self.value(shader, name, None)
        return UsdShade.Shader(value.GetPrim()) if isinstance(value, UsdShade.Output) else None

    def primvar(self, shader: UsdShade.Shader, name: str) -> str | None:
        """Return the name of the primvar that an input is read from, if it is."""
        reader = self.upstream(shader, name)
        if reader and "UsdPrimvarReader" in (reader.GetShaderId() or ""):
            return str(self.value(reader, "varname", ""))
        return None

    def file_name(self, shader: UsdShade.Shader | None, name: str) -> str:
        """Return the file that an input names, as written, or nothing."""
        return getattr(self.value(shader, name, None), "path", "")

    def image(self, shader: UsdShade.Shader, name: str, tile: int | None) -> np.ndarray | None:
        """Return the RGBA image that an input names. A UDIM set has none without a tile."""
        file, attribute = self.file_name(shader, name), self._producer(shader, name)
        if not file or attribute is None or (UDIM in file and tile is None):
            return None
        if UDIM not in file:
            return self._image(file, attribute.Get(self._time).resolvedPath)
        file = file.replace(UDIM, str(tile))
        layer = attribute.GetPropertyStack(self._time)[0].layer
        return self._image(file, str(Ar.GetResolver().Resolve(layer.ComputeAbsolutePath(file))))

    def channel(
        self, surface: UsdShade.Shader, name: str, default: Any, tile: int | None
    ) -> tuple[Any, np.ndarray | None]:
        """Return one input of a surface as a factor and, if it has one, a texture."""
        value = self.value(surface, name, default)
        if not isinstance(value, UsdShade.Output):
            return value, None
        shader = UsdShade.Shader(value.GetPrim())
        if self.primvar(surface, name) is not None:
            fallback = self.value(shader, "fallback", default)
            return (fallback if np.shape(fallback) == np.shape(default) else default), None
        channel = _CHANNELS.get(value.GetBaseName())
        if channel is None or not self.file_name(shader, "file"):
            self._source.notes.append(
                f"The {name} of {surface.GetPath()} comes from neither a texture file nor a "
                "primvar, so it has its default."
            )
            return default, None
        if (image := self.image(shader, "file", tile)) is None:
            return default, None
        scale = np.array(self.value(shader, "scale", [1.0] * 4))[channel]
        bias = np.array(self.value(shader, "bias", [0.0] * 4))[channel]
        if not np.any(bias):
            return scale, image[..., channel]
        biased = np.clip(image[..., channel] * scale + 255 * bias, 0, 255)
        return np.ones_like(scale), biased.astype(np.uint8)

    def _producer(self, shader: UsdShade.Shader | None, name: str) -> Usd.Attribute | None:
        port = shader.GetInput(name) if shader else None
        for attribute in port.GetValueProducingAttributes() if port else []:
            if UsdShade.Output.IsOutput(attribute) or attribute.Get(self._time) is not None:
                return attribute
        return None

    def _read_image(self, name: str, resolved: str) -> np.ndarray | None:
        if not resolved:
            return self._source.texture(name)
        self._source.side_files.add(Path(Ar.SplitPackageRelativePathOuter(resolved)[0]))
        asset = Ar.GetResolver().OpenAsset(Ar.ResolvedPath(resolved))
        return self._source.texture(name, bytes(asset.GetBuffer()))
