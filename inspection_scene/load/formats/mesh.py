"""Read STL and PLY, which hold one mesh with no name and no unit."""

import re
from io import BytesIO
from pathlib import Path

import numpy as np
from trimesh.exchange.ply import load_ply
from trimesh.exchange.stl import load_stl

from gnc_core.errors import InputError
from inspection_scene.load.formats.vertex_colors import color_groups
from inspection_scene.load.polygons import triangulate
from inspection_scene.load.source import NO_MATERIAL, Mesh, Source, Unread, make_material
from inspection_scene.render.sensor import linear_from_srgb

_PADDING = b"\0\x1a\xff \t\r\n"


def read_mesh(file: Path) -> Source:
    """Return the file's triangles, split by colour or by solid where it has those."""
    source = Source(file)
    (_read_ply if file.suffix.lower() == ".ply" else _read_stl)(source, file.read_bytes())
    return source


def _read_stl(source: Source, content: bytes) -> None:
    count = int.from_bytes(content[80:84], "little")
    end = 84 + 50 * count
    if len(content) >= end:  # Text in place of the count would ask for over 7 GB.
        if len(content[end:].strip(_PADDING)) >= 50:
            raise ValueError(f"it holds more than the {count:,} triangles that its header counts")
        content = content[:end]
    else:
        content = content.rstrip(_PADDING).decode(errors="replace").encode()
        lower = content.lower()
        if lower.rfind(b"endsolid") <= lower.rfind(b"endloop"):
            raise ValueError("it is truncated, or not STL")
        count = lower.count(b"endfacet")
    source.count_triangles(count)
    loaded = load_stl(BytesIO(content))
    for name, solid in loaded.get("geometry", {source.file.stem: loaded}).items():
        source.meshes.append(Mesh(name, NO_MATERIAL, solid["vertices"], solid["faces"]))


def _read_ply(source: Source, content: bytes) -> None:
    end = max(content.find(b"end_header"), 0)
    header = content[:end].decode(errors="replace")
    content = header.encode() + content[end:]
    for kind in re.findall(r"^element\s+(edge|tristrips)\s+[1-9]", header, re.MULTILINE):
        is_strips = kind == "tristrips"
        name = "triangle strips" if is_strips else "lines"
        source.unread.append(Unread(source.file.stem, "", name, is_strips))
    declared = re.search(r"element\s+face\s+(\d+)", header)
    polygons = int(declared[1]) if declared else 0
    source.count_triangles(polygons)
    if header and not polygons:
        return
    try:
        loaded = load_ply(BytesIO(content), skip_materials=True)
    except ValueError as error:
        if "format binary" not in header:
            raise
        raise InputError(
            f"{source.file} is truncated, or is binary with faces of different corner counts. "
            "Export it again, triangulated or as ASCII."
        ) from error
    vertices, faces = loaded["vertices"], np.asarray(loaded.get("faces", []))
    if len(faces) < polygons:
        raise ValueError("it is truncated")
    counts = np.full(len(faces), faces.shape[1])
    corners, polygon = triangulate(vertices, faces.ravel(), counts)
    faces = faces.ravel()[corners].astype(np.int64)
    source.count_triangles(len(faces) - polygons)

    name = source.file.stem
    image = re.search(r"TextureFile\s+(.*\S)", header, re.IGNORECASE)
    uv = getattr(loaded.get("visual"), "uv", None)
    face_colors, vertex_colors = loaded.get("face_colors"), loaded.get("vertex_colors")
    if image and uv is not None and (texture := source.texture(image[1])) is not None:
        material = make_material(image[1], np.ones(3), 0.0, 0.6, 1.0, texture[..., :3])
        source.meshes = [Mesh(name, material, vertices, faces, uv=uv * [1, -1] + [0, 1])]
    elif face_colors is not None and len(face_colors) == len(counts):
        source.meshes = _by_color(name, vertices, faces, face_colors[polygon])
    elif vertex_colors is not None:
        source.meshes = _by_color(name, vertices, faces, vertex_colors[faces[:, 0]])
    else:
        source.meshes = [Mesh(name, NO_MATERIAL, vertices, faces)]


def _by_color(name: str, vertices: np.ndarray, faces: np.ndarray, colors: np.ndarray) -> list[Mesh]:
    """Group faces by sRGB colour, at four levels a channel, with a material for each."""
    srgb = (colors[:, :3] * (255 if colors.dtype.kind == "f" else 1)).astype(np.uint8)
    group = color_groups(srgb)
    meshes = []
    for index in np.unique(group):
        color = linear_from_srgb(srgb[group == index]).mean(axis=0)
        material = make_material(f"color{index}", color, 0.0, 0.6, 1.0)
        meshes.append(Mesh(name, material, vertices, faces[group == index]))
    return meshes
