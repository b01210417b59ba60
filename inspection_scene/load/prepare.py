"""From a model file to a TargetModel: read, scale, centre, clean and classify."""

import hashlib
from collections.abc import Callable
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from gnc_core.errors import InputError
from inspection_scene.load.classes import classify
from inspection_scene.load.clean import (
    without_degenerate_triangles,
    without_repeated_triangles,
    without_unused_vertices,
)
from inspection_scene.load.enclosing import enclosing_centre
from inspection_scene.load.part_choice import choose_parts
from inspection_scene.load.settings import MAX_SIZE_M, METRES_PER_UNIT, MIN_SIZE_M, TargetSettings
from inspection_scene.load.source import Mesh, Source
from inspection_scene.load.strays import stray_notes
from inspection_scene.model import Part, TargetModel

_SUFFIXES = ".glb", ".gltf", ".usd", ".usda", ".usdc", ".usdz", ".obj", ".stl", ".ply"
_BELIEVED_SIZES_M = (0.1, 30.0)
_R_TARGET_FILE = {
    "x": [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
}


def prepare(file: Path, settings: TargetSettings) -> tuple[TargetModel, set[Path]]:
    """Return the model, and the other files on which it depends."""
    source = _read(file)
    choose_parts(source, settings.exclude)
    _check_meshes(source)
    collapsed = InputError(
        f"The geometry of {file} has collapsed: no triangle has any area. Export it again."
    )
    # Before measuring, or a stray triangle of no area would set the size.
    source.meshes = without_degenerate_triangles(source.meshes)
    if not source.meshes:
        raise collapsed
    points = np.concatenate([mesh.vertices for mesh in source.meshes])
    low, high = points.min(axis=0), points.max(axis=0)
    extent = float((high - low).max())
    strays = stray_notes(source.meshes)
    source.notes += strays
    try:
        scale = _metres_per_unit(source, extent, settings)
    except InputError as error:
        raise InputError(" ".join([str(error), *strays])) from None
    centre = (low + high) / 2
    centre += extent * enclosing_centre(((points - centre) / extent).astype(np.float32))
    del points
    rotation = np.array(_R_TARGET_FILE[settings.up_axis or source.up_axis], float)
    T_target_file = np.eye(4)
    T_target_file[:3] = scale * np.column_stack([rotation, -rotation @ centre])

    for i, mesh in enumerate(source.meshes):
        source.meshes[i] = replace(
            mesh,
            vertices=((mesh.vertices - centre) @ (scale * rotation.T)).astype(np.float32),
            normals=None if mesh.normals is None else mesh.normals @ rotation.T,
        )
    # Again, for those that rounding to float32 has flattened.
    source.meshes = without_degenerate_triangles(source.meshes, 1e-14 * (scale * extent) ** 2)
    if not source.meshes:
        raise collapsed
    source.meshes = without_repeated_triangles(source.meshes)
    parts = tuple(_part(*classed) for classed in classify(source.meshes, settings.classes))
    name = file.stem if settings.file else "gateway"
    notes = tuple(dict.fromkeys(source.notes))
    return TargetModel(name, parts, _digest(parts), notes, T_target_file), source.side_files


def _reader(suffix: str) -> Callable[[Path], Source]:
    """Import only the reader that is needed, as their libraries are slow to load."""
    if suffix in (".glb", ".gltf"):
        from inspection_scene.load.formats.gltf import read_gltf

        return read_gltf
    if suffix.startswith(".usd"):
        from inspection_scene.load.formats.usd import read_usd

        return read_usd
    if suffix == ".obj":
        from inspection_scene.load.formats.obj import read_obj

        return read_obj
    from inspection_scene.load.formats.mesh import read_mesh

    return read_mesh


def _read(file: Path) -> Source:
    if file.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"{file} is not in a format that Sunward reads. Export it as one of "
            f"{', '.join(_SUFFIXES)}."
        )
    if file.stat().st_size == 0:
        raise InputError(f"{file} is empty. Copy or export it again.")
    reader = _reader(file.suffix.lower())
    try:
        with np.errstate(all="ignore"):
            source = reader(file)
        source.meshes = [without_unused_vertices(m) for m in source.meshes if len(m.faces)]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each parser has its own ways to fail on a damaged file.
        cause = " ".join(str(error).split())[-300:]
        if isinstance(error, LookupError):
            cause = f"it refers to data that it does not hold ({cause})"
        raise InputError(f"{file} cannot be read: {cause}. Copy or export it again.") from error
    return source


def _check_meshes(source: Source) -> None:
    file = source.file
    if not source.meshes:
        advice = source.notes or ["Export it again as a mesh."]
        raise InputError(" ".join([f"{file} holds no visible triangles.", *advice]))
    for mesh in source.meshes:
        if not np.isfinite(mesh.vertices).all():
            raise InputError(
                f"Part {mesh.path!r} of {file} has NaN or infinite coordinates. "
                "Repair that part, or name it in target.exclude."
            )


def _metres_per_unit(source: Source, extent: float, settings: TargetSettings) -> float:
    if settings.size_m is not None:
        return settings.size_m / extent
    fix = (
        "Give its longest extent in metres with --size (target.size_m), or its unit with "
        f"target.unit ({', '.join(METRES_PER_UNIT)})."
    )
    scale = METRES_PER_UNIT[settings.unit] if settings.unit else source.metres_per_unit
    if scale is None:
        raise InputError(f"{source.file} is {extent:.4g} units long and states no unit. {fix}")
    size_m = scale * extent
    if settings.unit is None and settings.file is not None:
        if not _BELIEVED_SIZES_M[0] <= round(size_m, 6) <= _BELIEVED_SIZES_M[1]:
            raise InputError(
                f"{source.file} claims to be {size_m:.4g} m long, and a claim outside "
                f"{_BELIEVED_SIZES_M[0]:g} to {_BELIEVED_SIZES_M[1]:g} m is often wrong. {fix}"
            )
    elif not MIN_SIZE_M <= round(size_m, 6) <= MAX_SIZE_M:
        raise InputError(
            f"With target.unit {settings.unit}, {source.file} is {size_m:.4g} m long, outside the "
            f"limits of {MIN_SIZE_M:g} to {MAX_SIZE_M:g} m. {fix}"
        )
    return scale


def _part(mesh: Mesh, class_name: str) -> Part:
    normals = None
    if mesh.normals is not None:
        length = np.linalg.norm(mesh.normals, axis=1, keepdims=True)
        if np.all((length > 0) & np.isfinite(length)):
            normals = (mesh.normals / length).astype(np.float32)
    uv = None if mesh.uv is None else np.nan_to_num(mesh.uv).astype(np.float32)
    faces = np.ascontiguousarray(mesh.faces, np.int32)
    return Part(mesh.path, class_name, mesh.material, mesh.vertices, faces, normals, uv)


def _digest(parts: tuple[Part, ...]) -> str:
    materials = list(dict.fromkeys(part.material for part in parts))
    values = [value for material in materials for value in astuple(material)]
    for part in parts:
        values += [part.path, part.class_name, materials.index(part.material)]
        values += [part.vertices_m, part.faces, part.normals, part.uv]
    digest = hashlib.sha256()
    for value in values:
        digest.update(value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode())
    return digest.hexdigest()
