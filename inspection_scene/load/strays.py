"""Find what a model file holds besides the spacecraft: far-off pieces, and a floor."""

import json
from itertools import compress

import numpy as np

from inspection_scene.load.clean import face_areas
from inspection_scene.load.source import MAX_LISTED, Mesh, listed

_BOUNDS = (np.minimum, np.maximum)


def stray_notes(meshes: list[Mesh]) -> list[str]:
    """Name the parts that would set the target's size but seem not to belong to it."""
    areas = [face_areas(m.vertices, m.faces) for m in meshes]
    low, high = (np.concatenate([_corner(m, pick) for m in meshes]) for pick in _BOUNDS)
    near = _in_main_body(low, high, np.concatenate(areas))
    near_by_mesh = np.split(near, np.cumsum([len(area) for area in areas])[:-1])
    is_near = np.array([faces.any() for faces in near_by_mesh])
    body, notes = list(compress(meshes, is_near)), []
    if not near.all():
        growth = np.max(high.max(0) - low.min(0)) / np.max(high[near].max(0) - low[near].min(0))
        far = [mesh for mesh, faces in zip(meshes, near_by_mesh, strict=True) if not faces.all()]
        notes.append(
            f"Geometry in {listed(mesh.path for mesh in far)} lies far from the rest, and makes "
            f"the model {growth:.3g} times as long. {_remedy(far, body)}"
        )
    largest = body[int(np.argmax([area.sum() for area in compress(areas, is_near)]))]
    for floor in ([mesh for mesh in body if mesh.path == largest.path], [largest]):
        rest = list(set(body).difference(floor))
        if rest and _is_floor(_box(floor), _box(rest)):
            notes.append(
                f"Part {largest.path} looks like a floor or a backdrop. It sets the model's size "
                f"and takes most of the POIs. {_remedy(floor, rest)}"
            )
            break
    return notes


def _corner(mesh: Mesh, pick: np.ufunc) -> np.ndarray:
    a, b, c = (mesh.vertices[column] for column in mesh.faces.T)
    return pick(pick(a, b), c)


def _in_main_body(low: np.ndarray, high: np.ndarray, area: np.ndarray) -> np.ndarray:
    """Return which triangles, given by their boxes, belong to the main body.

    It starts as the innermost half of the area, and takes in what is within its own length.
    """
    centre = (low + high) / 2
    middle = [_median(column, area) for column in centre.T]
    distance = np.linalg.norm(centre - middle, axis=1)
    near = distance <= _median(distance, area)
    while True:
        least, most = low[near].min(axis=0), high[near].max(axis=0)
        reach = np.max(most - least)
        grown = np.all((low <= most + reach) & (high >= least - reach), axis=1)
        if grown.all() or np.array_equal(grown, near):
            return grown
        near = grown


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    total = np.cumsum(weights[order], dtype=float)
    return values[order[np.searchsorted(total, total[-1] / 2)]]


def _box(meshes: list[Mesh]) -> np.ndarray:
    corners = np.array([(mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)) for mesh in meshes])
    return np.array([corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)])


def _is_floor(slab: np.ndarray, rest: np.ndarray) -> bool:
    """Whether a box is flat, to one side of the rest, and reaches well past it all round."""
    size, rest_size = slab[1] - slab[0], rest[1] - rest[0]
    up, *across = np.argsort(size)
    overlap = min(slab[1, up] - rest[0, up], rest[1, up] - slab[0, up])
    covers = (slab[0] < rest[0]) & (slab[1] > rest[1]) & (size > 1.5 * rest_size)
    is_flat = size[up] < 0.1 * size[across].min()
    return bool(is_flat and overlap <= 0.2 * rest_size[up] and covers[across].all())


def _remedy(strays: list[Mesh], rest: list[Mesh]) -> str:
    """Give patterns that match only the strays, if there are such."""
    names = (name.lower() for mesh in rest for name in (mesh.path, mesh.material.name))
    taken = {"", *(piece for name in names for piece in (name, *name.split("/")))}
    patterns = {
        next((name for name in (mesh.path, mesh.material.name) if name.lower() not in taken), None)
        for mesh in strays
    }
    if None in patterns:
        fix = "delete it from the file"
    elif len(patterns) > MAX_LISTED:
        fix = "name it in target.exclude"
    else:
        fix = f"set target.exclude: {json.dumps(sorted(map(str, patterns)), ensure_ascii=False)}"
    return f"If it is not part of the spacecraft, {fix}."
