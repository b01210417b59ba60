"""Read the MTL files that hold an OBJ's materials."""

import re
from functools import cache
from pathlib import Path

import numpy as np

from inspection_scene.load.source import Source, make_material
from inspection_scene.model import Material

_MAP_OPTIONS = re.compile(r"^(-(?:[ost]|mm)(?:\s+[-+.,\d]+)+\s+|-\w+\s+\S+\s+)+")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"(?<!\S)([-+]?\d*),(?=\d+(?:[eE][-+]?\d+)?,?(?!\S))")


def statements(file: Path) -> str:
    """Return those of an OBJ or MTL file, each straight after a newline and with plain spaces."""
    text = "\n" + file.read_text(encoding="utf-8-sig", errors="replace")
    text = text.replace("\\\n", " ").replace("\t", " ").replace("\N{MINUS SIGN}", "-")
    return re.sub(r"\n +", "\n", text.replace("\N{NO-BREAK SPACE}", " "))


def read_mtl(source: Source, file: Path) -> dict[str, Material]:
    """Return a file's materials by name."""
    materials = {}
    texture = cache(source.texture)
    for block in re.split(r"\nnewmtl ", statements(file), flags=re.IGNORECASE)[1:]:
        title, *lines = (line.strip() for line in block.split("\n"))
        fields = {key.lower(): rest for key, _, rest in (line.partition(" ") for line in lines)}
        image_name = _MAP_OPTIONS.sub("", fields.get("map_kd", "").strip()).strip('"')
        image = texture(image_name) if image_name else None
        materials[title] = _material(source, title, fields, image)
    return materials


def _material(
    source: Source, name: str, fields: dict[str, str], texture: np.ndarray | None
) -> Material:
    def numbers(key: str, default: float, counts: tuple[int, ...] = (1,)) -> list[float]:
        if key.lower() not in fields:
            return [default]
        text = fields[key.lower()].partition("#")[0].strip()
        found = _NUMBER.findall(_DECIMAL_COMMA.sub(r"\1.", text))
        if len(found) in counts and not text.startswith("spectral"):
            return [float(number) for number in found]
        source.notes.append(f"Material {name} has '{key} {text}', which cannot be read.")
        return [default]

    plain = 0.5 if texture is None else 1.0
    color = np.resize(numbers("Kd", plain, (1, 3, 4)), 3)
    if fields.get("map_kd") and not color.any():  # Maya writes black where a texture takes over.
        color = np.full(3, plain)
    # A Blinn-Phong lobe of exponent n is as wide as a microfacet lobe of alpha^2 = 2 / (n + 2).
    roughness = (2 / (max(numbers("Ns", 13.0)[0], 0.0) + 2)) ** 0.25
    transparency = 0.0 if "d" in fields else numbers("Tr", 0.0, (1, 3))[0]
    if transparency == 1:
        transparency = 0.0
        source.notes.append(
            "'Tr 1' in a material is read as opaque, as MeshLab and OpenMVS mean it. For an "
            "invisible material, write 'd 0'."
        )
    opacity = numbers("d", 1 - transparency, (1, 3))[0]
    if texture is not None and "map_d" not in fields:
        texture = texture[..., :3]
    return make_material(
        name, color, numbers("Pm", 0.0)[0], numbers("Pr", roughness)[0], opacity, texture
    )
