"""Small model files with known geometry, and measures that share no code with the readers."""

import json
import struct
from io import BytesIO

import numpy as np
import trimesh
from PIL import Image

from inspection_scene.load.settings import TargetSettings
from inspection_scene.load.target import load_target


def load(file, **settings):
    return load_target(TargetSettings(file=file, **settings))


def area_m2(*parts):
    return sum(trimesh.Trimesh(p.vertices_m, p.faces, process=False).area for p in parts)


def volume_m3(part):
    """Positive when the triangles wind outward."""
    return trimesh.Trimesh(part.vertices_m, part.faces, process=False).volume


def in_file(model, r_target_m):
    return trimesh.transform_points(r_target_m, np.linalg.inv(model.T_target_file))


def file_bounds(model, *parts):
    points = in_file(model, np.concatenate([p.vertices_m for p in parts or model.parts]))
    return np.array([points.min(axis=0), points.max(axis=0)])


def image_bytes(pixels, kind="PNG"):
    stream = BytesIO()
    Image.fromarray(np.array(pixels, np.uint8)).save(stream, kind, lossless=True)
    return stream.getvalue()


def box(extents=(1, 1, 1), centre=(0, 0, 0)):
    mesh = trimesh.creation.box(extents)
    return {"vertices": mesh.vertices + centre, "faces": mesh.faces}


def square():
    """2 by 2 in the plane z = 0, with u along x."""
    uv = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    return {"vertices": np.c_[2 * uv - 1, [0] * 4], "faces": [[0, 1, 2], [0, 2, 3]], "uv": uv}


def write_glb(path, meshes, nodes=None, images=(), **rest):
    """Write meshes, given as dicts of arrays, with a node for each unless nodes are given."""
    binary, views, accessors = bytearray(), [], []

    def view(data):
        views.append({"buffer": 0, "byteOffset": len(binary), "byteLength": len(data)})
        binary.extend(data + bytes(-len(data) % 4))
        return len(views) - 1

    def accessor(values, kind, dtype="<f4"):
        where = view(np.array(values, dtype).tobytes())
        code = 5126 if dtype == "<f4" else 5125
        accessors.append(
            {"bufferView": where, "componentType": code, "count": len(values), "type": kind}
        )
        return len(accessors) - 1

    def primitive(mesh):
        kinds = {"vertices": ("POSITION", "VEC3"), "normals": ("NORMAL", "VEC3")}
        kinds |= {"uv": ("TEXCOORD_0", "VEC2"), "colors": ("COLOR_0", "VEC4")}
        return {
            "attributes": {n: accessor(mesh[k], t) for k, (n, t) in kinds.items() if k in mesh},
            "indices": accessor(np.ravel(mesh["faces"]), "SCALAR", "<u4"),
            **{key: mesh[key] for key in ("material", "mode") if key in mesh},
        }

    nodes = nodes or [{"mesh": i, "name": m.get("name", "part")} for i, m in enumerate(meshes)]
    children = {child for node in nodes for child in node.get("children", [])}
    doc = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [i for i in range(len(nodes)) if i not in children]}],
        "nodes": nodes,
        "meshes": [{"primitives": [primitive(mesh)]} for mesh in meshes],
        "images": [{"uri": i} if isinstance(i, str) else {"bufferView": view(i)} for i in images],
        "textures": [{"source": i} for i in range(len(images))],
        "bufferViews": views,
        "accessors": accessors,
        "buffers": [{"byteLength": len(binary)}],
    }
    text = json.dumps(doc | rest).encode()
    text += b" " * (-len(text) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text
    body += struct.pack("<I4s", len(binary), b"BIN\0") + binary
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
    return path
