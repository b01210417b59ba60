"""Read glTF 2.0, as .gltf or .glb.

trimesh's reader would change every model's hash, since it rounds colours to 8 bits, and it passes
over texture transforms, hidden nodes and required extensions without a word.
"""

import json
import struct
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import DracoPy
import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.errors import InputError
from inspection_scene.load.formats.gltf_material import Json, gltf_material
from inspection_scene.load.formats.vertex_colors import painted
from inspection_scene.load.source import NO_MATERIAL, Mesh, Source, Unread, listed
from inspection_scene.model import Material

_DTYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_TRIANGLES, _STRIP = 4, 5  # Lower modes are points and lines; 6 is a fan.
_DRACO = "KHR_draco_mesh_compression"
_KNOWN_EXTENSIONS = {
    _DRACO,
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_lights_punctual",  # The Sun takes the place of a file's lights.
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
}


def read_gltf(file: Path) -> Source:
    """Return the default scene's triangles, in their rest pose."""
    gltf = _Gltf(Source(file, up_axis="y", metres_per_unit=1.0))
    doc, source = gltf.doc, gltf.source
    _check_extensions(source, doc.get("extensionsRequired", []))
    roots = doc["scenes"][doc.get("scene", 0)].get("nodes", []) if doc.get("scenes") else []
    found = []
    for path, node, transforms in gltf.walk(roots, "", np.eye(4)):
        for primitive in doc["meshes"][node["mesh"]]["primitives"]:
            mode, attributes = primitive.get("mode", _TRIANGLES), primitive["attributes"]
            if "POSITION" not in attributes:
                continue
            if mode < _TRIANGLES:
                name = gltf.material_name(primitive.get("material"))
                source.unread.append(Unread(path, name, "lines" if mode else "points", False))
                continue
            count = doc["accessors"][primitive.get("indices", attributes["POSITION"])]["count"]
            source.count_triangles(len(transforms) * count // (3 if mode == _TRIANGLES else 1))
            found.append((path, primitive, transforms))
    if gltf.hidden:
        source.notes.append(f"KHR_node_visibility hides {listed(gltf.hidden)}, which is left out.")
    for path, primitive, transforms in found:
        source.meshes += [mesh.placed(transforms) for mesh in gltf.meshes(path, primitive)]
    return source


def _check_extensions(source: Source, required: list[str]) -> None:
    """Refuse one that is unknown and could bear on the geometry. Note one that changes looks."""
    for name in required:
        if name in _KNOWN_EXTENSIONS:
            continue
        if name.partition("_")[2].startswith(("materials_", "texture_", "lights_")):
            source.notes.append(f"The extension {name} is not read, so surfaces may look wrong.")
            continue
        fix = "plain or with Draco" if "meshopt" in name else "without that extension"
        raise InputError(
            f"{source.file} requires {name}, which Sunward does not read. Export it {fix}."
        )


def _compose(translation: np.ndarray, q_xyzw: np.ndarray, scale: np.ndarray) -> np.ndarray:
    transform = np.eye(4)
    transform[:3, :3] = Rotation.from_quat(q_xyzw).as_matrix() * scale
    transform[:3, 3] = translation
    return transform


def _fractions(values: np.ndarray, accessor: Json) -> np.ndarray:
    if accessor.get("normalized") and values.dtype.kind in "iu":
        return np.maximum(values / np.iinfo(_DTYPES[accessor["componentType"]]).max, -1.0)
    return values


class _Gltf:
    def __init__(self, source: Source) -> None:
        self.source = source
        text, self._binary = source.file.read_bytes(), memoryview(b"")
        if text[:4] == b"glTF":
            version, total, json_length = struct.unpack_from("<3I", text, 4)
            if version != 2:
                raise ValueError(f"it is glTF {version}, not glTF 2")
            if len(text) < total:
                raise ValueError(f"it is truncated, at {len(text):,} of {total:,} bytes")
            text, self._binary = text[20 : 20 + json_length], memoryview(text)[28 + json_length :]
        self.doc: Json = json.loads(text)
        self.hidden: list[str] = []
        self._buffer = cache(self._read_buffer)
        self._image = cache(self._read_image)
        self._material = cache(self._read_material)

    def walk(
        self, indices: list[int], parent: str, T_file_parent: np.ndarray
    ) -> Iterator[tuple[str, Json, np.ndarray]]:
        """Yield each visible node with a mesh: its path, itself, and each instance's transform."""
        for index in indices:
            node = self.doc["nodes"][index]
            mesh_name = self.doc["meshes"][node["mesh"]].get("name") if "mesh" in node else None
            name = (node.get("name") or mesh_name or f"node{index}").replace("/", "_")
            path = f"{parent}/{name}" if parent else name
            extensions = node.get("extensions", {})
            if not extensions.get("KHR_node_visibility", {}).get("visible", True):
                self.hidden.append(path)
                continue
            rest = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}
            if "matrix" in node:
                T_file_node = T_file_parent @ np.reshape(node["matrix"], (4, 4)).T
            else:
                T_file_node = T_file_parent @ _compose(*(node.get(*item) for item in rest.items()))
            if "mesh" in node:
                instancing = extensions.get("EXT_mesh_gpu_instancing", {})
                given = {
                    key.lower(): self._accessor(accessor)
                    for key, accessor in instancing.get("attributes", {}).items()
                }
                count = max(map(len, given.values()), default=1)
                columns = [given.get(key, [value] * count) for key, value in rest.items()]
                yield path, node, T_file_node @ np.array(list(map(_compose, *columns)))
            yield from self.walk(node.get("children", []), path, T_file_node)

    def material_name(self, index: int | None) -> str:
        """Return the name by which patterns know a material."""
        if index is None:
            return NO_MATERIAL.name
        return self.doc["materials"][index].get("name") or f"material{index}"

    def meshes(self, path: str, primitive: Json) -> list[Mesh]:
        """Decode one primitive, in its node's coordinates, split by its vertex colours."""
        attributes = primitive["attributes"]
        draco = primitive.get("extensions", {}).get(_DRACO)
        decoded = DracoPy.decode(bytes(self._view(draco["bufferView"]))) if draco else None

        def attribute(name: str) -> Any:
            if decoded is not None and name in draco["attributes"]:
                values = decoded.get_attribute_by_unique_id(draco["attributes"][name])["data"]
                return _fractions(values, self.doc["accessors"][attributes[name]])
            return self._accessor(attributes[name]) if name in attributes else None

        vertices = attribute("POSITION")
        if decoded is not None:
            faces = np.asarray(decoded.faces, np.int64)
        else:
            indexed = "indices" in primitive
            index = self._accessor(primitive["indices"]) if indexed else np.arange(len(vertices))
            faces = _triangles(index.ravel().astype(np.int64), primitive.get("mode", _TRIANGLES))

        material, texture_info = self._material(primitive.get("material"))
        change = texture_info.get("extensions", {}).get("KHR_texture_transform", {})
        uv = attribute(f"TEXCOORD_{change.get('texCoord', texture_info.get('texCoord', 0))}")
        if uv is not None and change:
            cos, sin = np.cos(change.get("rotation", 0.0)), np.sin(change.get("rotation", 0.0))
            uv = (uv * change.get("scale", 1.0)) @ [[cos, -sin], [sin, cos]]
            uv = uv + change.get("offset", 0.0)
        mesh = Mesh(path, material, vertices, faces, attribute("NORMAL"), uv)
        if (colors := attribute("COLOR_0")) is None:
            return [mesh]
        if material is NO_MATERIAL:
            return [mesh] if np.all(colors == 1) else painted(mesh, colors[faces, :3].mean(axis=1))
        is_blended = self.doc["materials"][primitive["material"]].get("alphaMode") == "BLEND"
        if is_blended and np.any(colors[:, 3:] < 1):
            opacity = material.opacity * float(np.clip(colors[:, 3].mean(), 0, 1))
            mesh = replace(mesh, material=replace(material, opacity=opacity))
        return painted(mesh, colors[faces, :3].mean(axis=1) * material.base_color)

    def _read_buffer(self, index: int) -> memoryview:
        uri = self.doc["buffers"][index].get("uri")
        if uri is None:
            return self._binary
        if uri.startswith("data:"):
            return memoryview(b64decode(uri.partition(",")[2]))
        path = self.source.find(unquote(uri))
        if path is None:
            raise InputError(f"{self.source.file} needs {unquote(uri)}. Put that file beside it.")
        return memoryview(path.read_bytes())

    def _view(self, index: int) -> memoryview:
        view = self.doc["bufferViews"][index]
        data = self._buffer(view["buffer"])[view.get("byteOffset", 0) :][: view["byteLength"]]
        if len(data) < view["byteLength"]:
            raise ValueError("its binary data is truncated")
        return data

    def _array(self, place: Json, component_type: int, shape: tuple[int, int]) -> np.ndarray:
        dtype = np.dtype(_DTYPES[component_type])
        if "bufferView" not in place:
            return np.zeros(shape, dtype)
        stride = self.doc["bufferViews"][place["bufferView"]].get("byteStride")
        strides = (stride or shape[1] * dtype.itemsize, dtype.itemsize)
        data = self._view(place["bufferView"])
        return np.ndarray(shape, dtype, data, place.get("byteOffset", 0), strides)

    def _accessor(self, index: int) -> np.ndarray:
        accessor = self.doc["accessors"][index]
        component_type, width = accessor["componentType"], _WIDTHS[accessor["type"]]
        values = self._array(accessor, component_type, (accessor["count"], width))
        if sparse := accessor.get("sparse"):
            count, where = sparse["count"], sparse["indices"]
            values = values.copy()
            rows = self._array(where, where["componentType"], (count, 1)).ravel()
            values[rows] = self._array(sparse["values"], component_type, (count, width))
        return _fractions(values, accessor)

    def _read_image(self, index: int) -> np.ndarray | None:
        image = self.doc["images"][index]
        name, uri = image.get("name", f"number {index}"), image.get("uri")
        if uri is None:
            return self.source.texture(name, bytes(self._view(image["bufferView"])))
        if uri.startswith("data:"):
            return self.source.texture(name, b64decode(uri.partition(",")[2]))
        return self.source.texture(unquote(uri))

    def _texture(self, info: Json | None) -> np.ndarray | None:
        if info is None:
            return None
        texture = self.doc["textures"][info["index"]]
        extensions = texture.get("extensions", {})
        choices = [extensions.get("EXT_texture_webp", {}), texture, *extensions.values()]
        return next((self._image(c["source"]) for c in choices if "source" in c), None)

    def _read_material(self, index: int | None) -> tuple[Material, Json]:
        """Return a material, and the texture reference that says how its UVs are made."""
        if index is None:
            return NO_MATERIAL, {}
        return gltf_material(self.doc["materials"][index], self.material_name(index), self._texture)


def _triangles(index: np.ndarray, mode: int) -> np.ndarray:
    if mode == _TRIANGLES:
        return index.reshape(-1, 3)
    i = np.arange(len(index) - 2)
    corners = [i, i + 1 + i % 2, i + 2 - i % 2] if mode == _STRIP else [i + 1, i + 2, 0 * i]
    return index[np.column_stack(corners)]
