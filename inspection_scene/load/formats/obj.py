"""Read Wavefront OBJ, with its MTL materials.

trimesh's reader would change every model's hash, and it does not read decimal commas or tell of
missing materials and free-form surfaces.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from inspection_scene.load.formats.mtl import read_mtl, statements
from inspection_scene.load.formats.vertex_colors import painted
from inspection_scene.load.polygons import triangulate
from inspection_scene.load.source import Mesh, Source, Unread, listed
from inspection_scene.model import Material
from inspection_scene.render.sensor import linear_from_srgb

_TABLES = ("v", "vt", "vn")
_NOT_FACES = {"p": "points", "l": "lines", "curv": "curves", "surf": "free-form surface"}


def read_obj(file: Path) -> Source:
    """Return one mesh for each object, group and material."""
    source = Source(file, up_axis="y")
    text = statements(file)
    source.count_triangles(text.count("\nf "))
    positions, uvs, normals = map(_table, [text] * 3, _TABLES, (3, 2, 3))
    uvs[:, 1] = 1 - uvs[:, 1]
    colors = _vertex_colors(text)
    materials: dict[str, Material] = {}
    has_libraries = True
    state = {"o": "", "g": "", "usemtl": ""}
    blocks = defaultdict(list)
    for keyword, value, body, corners, counts in _runs(text):
        if keyword == "mtllib":
            has_libraries &= _read_libraries(source, value, materials)
        state[keyword] = value
        path = "/".join(filter(None, dict.fromkeys([state["o"], state["g"]]))) or file.stem
        for other, kind in _NOT_FACES.items():
            if f"\n{other} " in body:
                source.unread.append(Unread(path, state["usemtl"], kind, other == "surf"))
        if len(counts):
            blocks[path, state["usemtl"]].append((corners, counts))
            source.count_triangles(int(np.sum(counts - 3)))

    undefined = {name: Material(name) for _, name in blocks if name not in materials}
    if has_libraries and (names := listed(filter(None, undefined))):
        look = "are grey" if colors is None else "have their vertex colours"
        source.notes.append(f"No material file defines {names}, so those surfaces {look}.")
    for (path, name), runs in blocks.items():
        corners, counts = (np.concatenate(arrays) for arrays in zip(*runs, strict=True))
        position, uv, normal = corners.T
        if position.min() < 0:
            raise IndexError("a face has no vertex")
        triangles = triangulate(positions, position, counts)[0]
        material = materials.get(name) or undefined[name]
        if uv.min() < 0 and normal.min() < 0:
            mesh = Mesh(path, material, positions, position[triangles])
        else:
            mesh = Mesh(
                path,
                material,
                positions[position],
                triangles,
                normals[normal] if normal.min() >= 0 else None,
                uvs[uv] if uv.max() >= 0 else None,
            )
        if colors is not None and name in undefined:
            source.meshes += painted(mesh, colors[position[triangles]].mean(axis=1))
        else:
            source.meshes.append(mesh)
    return source


def _table(text: str, keyword: str, width: int) -> np.ndarray:
    lines = re.findall(rf"\n{keyword} ([^#\n]*)", text)
    if not any("." in line for line in lines):  # Exporters write their locale's decimal commas.
        lines = [line.replace(",", ".") for line in lines]
    return np.loadtxt(lines, usecols=range(width), ndmin=2) if lines else np.zeros((0, width))


def _vertex_colors(text: str) -> np.ndarray | None:
    """Return linear colours, if each vertex has sRGB ones after its position, up to 1 or 255."""
    if re.search(r"\nv (?! *(?:[^\s#]+ +){5}[^\s#])", text):
        return None
    srgb = np.nan_to_num(_table(text, "v", 6)[:, 3:])
    srgb = srgb * (255 if srgb.max(initial=0) <= 1 else 1)
    return linear_from_srgb(np.rint(srgb).clip(0, 255).astype(np.uint8))


def _runs(text: str) -> Iterator[tuple[str, str, str, np.ndarray, np.ndarray]]:
    """Yield each statement that names something, with the text and the faces that follow it.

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
        yield keyword, value.strip(), body, corners - 1, counts


def _corners(corners: list[str]) -> np.ndarray:
    """Parse the forms v, v/t, v//n and v/t/n, with 0 for what is left out."""
    if not corners:
        return np.zeros((0, 3), int)
    padded = ((corner + "/0/0").replace("//", "/0/") for corner in corners)
    return np.loadtxt(padded, int, delimiter="/", usecols=range(3), ndmin=2)


def _read_libraries(source: Source, names: str, materials: dict[str, Material]) -> bool:
    """Add the materials of the files that an `mtllib` names. Return whether all were found."""
    paths = {name: source.find(name.strip('"')) for name in re.split(r"(?<=\.mtl) +", names)}
    for name, path in paths.items():
        if path is None:
            source.notes.append(f"Material file {name} is missing, so its surfaces are grey.")
        else:
            materials |= read_mtl(source, path)
    return all(paths.values())
