"""Read Wavefront OBJ, with its MTL materials."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from inspection_scene.model import Material
from inspection_scene.polygons import triangulate
from inspection_scene.source import Mesh, Source, make_material

_TABLES = ("v", "vt", "vn")
_MAP_OPTIONS = re.compile(r"^(-(?:[ost]|mm)(?:\s+[-+.\d]+)+\s+|-\w+\s+\S+\s+)+")


def read_obj(file: Path) -> Source:
    """Return one mesh for each object, group and material."""
    source = Source(file, up_axis="y")
    text = _text(file)
    source.count_triangles(text.count("\nf "))
    positions, uvs, normals = map(_table, [text] * 3, _TABLES, (3, 2, 3))
    uvs[:, 1] = 1 - uvs[:, 1]
    materials: dict[str, Material] = {}
    state = {"o": "", "g": "", "usemtl": ""}
    blocks = defaultdict(list)
    for keyword, value, corners, counts in _runs(text):
        if keyword == "mtllib":
            materials |= _read_libraries(source, value)
        state[keyword] = value
        if len(counts):
            path = "/".join(filter(None, dict.fromkeys([state["o"], state["g"]]))) or file.stem
            blocks[path, state["usemtl"]].append((corners, counts))
            source.count_triangles(int(np.sum(counts - 3)))

    for (path, name), runs in blocks.items():
        corners, counts = (np.concatenate(arrays) for arrays in zip(*runs, strict=True))
        position, uv, normal = corners.T
        if position.min() < 0:
            raise IndexError("a face has no vertex")
        triangles = triangulate(positions, position, counts)[0]
        material = materials.setdefault(name, Material(name))
        if uv.min() < 0 and normal.min() < 0:
            source.meshes.append(Mesh(path, material, positions, position[triangles]))
            continue
        source.meshes.append(
            Mesh(
                path,
                material,
                positions[position],
                triangles,
                normals[normal] if normal.min() >= 0 else None,
                uvs[uv] if uv.max() >= 0 else None,
            )
        )
    return source


def _text(file: Path) -> str:
    """Return the statements, each straight after a newline and with no tabs."""
    text = "\n" + file.read_text(encoding="utf-8-sig", errors="replace")
    return re.sub(r"\n +", "\n", text.replace("\\\n", " ").replace("\t", " "))


def _table(text: str, keyword: str, width: int) -> np.ndarray:
    lines = re.findall(rf"\n{keyword} (.*)", text)
    return np.loadtxt(lines, usecols=range(width), ndmin=2) if lines else np.zeros((0, width))


def _runs(text: str) -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
    """Yield each statement that names something, with the faces that follow it.

    A corner is its indices of position, UV and normal, from 0, and -1 where it has none.
    """
    pieces = ["g", "", *re.split(r"\n(o|g|usemtl|mtllib)\b(.*)", text)]
    defined = np.zeros(3, int)
    for keyword, value, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        faces = [face.split() for face in re.findall(r"\nf ([^#\n]*)", body)]
        counts = np.array([len(face) for face in faces], int)
        if counts.min(initial=3) < 3:
            raise ValueError("a face has fewer than three corners, as in a truncated file")
        corners = _corners([corner for face in faces for corner in face])
        if corners.min(initial=0) < 0:  # These count back from the latest vertex.
            kinds = np.array(re.findall(r"\n(v|vt|vn|f) ", body))
            so_far = defined + np.cumsum(kinds[:, None] == _TABLES, axis=0)[kinds == "f"]
            corners += (corners < 0) * (np.repeat(so_far, counts, axis=0) + 1)
        defined += [body.count(f"\n{kind} ") for kind in _TABLES]
        yield keyword, value.strip(), corners - 1, counts


def _corners(corners: list[str]) -> np.ndarray:
    """Parse the forms v, v/t, v//n and v/t/n, with 0 for what is left out."""
    if not corners:
        return np.zeros((0, 3), int)
    padded = ((corner + "/0/0").replace("//", "/0/") for corner in corners)
    return np.loadtxt(padded, int, delimiter="/", usecols=range(3), ndmin=2)


def _read_libraries(source: Source, names: str) -> dict[str, Material]:
    materials = {}
    texture = cache(source.texture)
    for name in re.split(r"(?<=\.mtl) +", names):
        path = source.find(name.strip('"'))
        if path is None:
            source.notes.append(f"Material file {name} is missing, so its surfaces are grey.")
            continue
        for block in _text(path).split("\nnewmtl ")[1:]:
            title, *lines = (line.strip() for line in block.split("\n"))
            fields = {key.lower(): rest for key, _, rest in (line.partition(" ") for line in lines)}
            image_name = _MAP_OPTIONS.sub("", fields.get("map_kd", "").strip()).strip('"')
            materials[title] = _material(title, fields, texture(image_name) if image_name else None)
    return materials


def _material(name: str, fields: dict[str, str], texture: np.ndarray | None) -> Material:
    def numbers(key: str, default: float) -> list[float]:
        found = re.findall(r"[-+]?[.\d]+(?:[eE][-+]?\d+)?", fields.get(key, "").partition("#")[0])
        return [float(number) for number in found] or [default]

    color = np.resize(numbers("kd", 0.5 if texture is None else 1.0), 3)
    # A Blinn-Phong lobe of exponent n is as wide as a microfacet lobe of alpha^2 = 2 / (n + 2).
    roughness = (2 / (max(numbers("ns", 13.0)[0], 0.0) + 2)) ** 0.25
    opacity = numbers("d", 1 - numbers("tr", 0.0)[0])[0]
    if texture is not None and "map_d" not in fields:
        texture = texture[..., :3]
    return make_material(
        name, color, numbers("pm", 0.0)[0], numbers("pr", roughness)[0], opacity, texture
    )
