"""The outer surface of a target, as elements about one feature size apart."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gnc_core.errors import InputError
from gnc_core.findings import CHECKED_FEATURES
from gnc_core.storage.cache import cache_folder
from gnc_core.storage.drafts import drafted
from gnc_core.storage.sources import source_digest
from inspection_scene.load.clean import face_areas, face_cross
from inspection_scene.load.source import texels
from inspection_scene.model import Part, Pois
from inspection_scene.rays import cone_directions, tangent_frames
from inspection_scene.scene import Scene, range_to_sphere_m
from inspection_scene.surface.sampler import Sampler

MAX_SQUARES = 4_000_000
"""The most squares of the feature size that a model's faces may hold, inner ones included."""
_POINTS_PER_SQUARE, _BATCH = 5, 500_000
_PLASTIC = np.array([0.7548776662466927, 0.5698402909980532])
"""Steps that spread any run of points evenly over a square."""
_OFF_GRID = 0.37
"""Keeps the cubes' walls off the round coordinates at which faces tend to lie."""
_ALIKE_COS, _LEAST_ELEMENTS, _ROUGH_POINTS = 0.7, 6, 2000
_RAYS, _NEAR_FEATURES = (10, 30, 150), 3
_ROW = np.dtype(
    [("r_m", "f4", 3), ("normal", "f4", 3), ("part", "i4"), ("face", "i4"), ("points", "i4")]
)


@dataclass(frozen=True, eq=False)
class Elements(Pois):
    """Points that each stand for the surface in one cube of the feature size that faces one way.

    The two sides of a sheet are different elements. They have no names.
    """

    area_m2: np.ndarray
    face_id: np.ndarray


def outer_elements(scene: Scene) -> Elements:
    """Return what `make_elements` does, from the cache if it is there."""
    limits = scene.feature_size_m, scene.keep_out_radius_m, scene.max_range_m, scene.min_cos_view
    key = hashlib.sha256(repr((scene.model.sha256, limits, source_digest(__name__))).encode())
    entry = cache_folder("surfaces") / f"{key.hexdigest()[:32]}.npz"
    with suppress(Exception), np.load(entry) as stored:  # Bad bytes can raise anything.
        return Elements(names=(), **stored)
    elements = make_elements(scene)
    with drafted(entry) as draft:
        np.savez(draft, **{name: a for name, a in vars(elements).items() if name != "names"})
    return elements


def make_elements(scene: Scene) -> Elements:
    """Return the elements that can be seen from outside the keep-out sphere, within the limits."""
    model, feature_m = scene.model, scene.feature_size_m
    parts = {int(i): model.parts[i] for i in scene.caster.part_ids}
    squares = sum(face_areas(p.vertices_m, p.faces).sum() for p in parts.values()) / feature_m**2
    if squares > MAX_SQUARES:
        least_m = 1.05 * feature_m * (squares / MAX_SQUARES) ** 0.5
        raise InputError(
            f"{model.name} has the area of {squares:.3g} features, and a map holds "
            f"{MAX_SQUARES:,}. Raise 'limits.feature_size_m' to {least_m:.2g}, leave parts out "
            "with 'target.exclude', or set 'detection.enabled' to false."
        )
    point_m2 = feature_m**2 / _POINTS_PER_SQUARE
    rows = np.concatenate(
        [
            _merged(points, feature_m, scene.caster.offset_m)
            for i, part in parts.items()
            for points in _spread(i, part, point_m2)
        ]
    )
    rows = np.tile(rows, 2)
    rows["normal"][len(rows) // 2 :] *= -1
    rows = _merged(rows[_outer(scene, rows)], feature_m)
    if len(rows) < _LEAST_ELEMENTS:
        raise InputError(
            f"{model.name} is hardly larger than a feature of {feature_m:.3g} m. "
            "Lower 'limits.feature_size_m', or set 'detection.enabled' to false."
        )
    part_id = rows["part"].astype(int)
    return Elements(
        r_target_m=rows["r_m"].astype(float),
        normal_target=rows["normal"].astype(float),
        class_id=model.class_of_part[part_id],
        part_id=part_id,
        names=(),
        area_m2=rows["points"] * point_m2,
        face_id=rows["face"].copy(),
    )


def rough_area_m2(scene: Scene) -> float:
    """Return the outer area to about a tenth, at a cost that the feature size has no part in."""
    sampler = Sampler([scene.model.parts[i] for i in scene.caster.part_ids])
    points = sampler.draw(_ROUGH_POINTS, np.random.default_rng(0))
    return float(2 * sampler.area_m2 * _seen(scene, points, _RAYS[1]).mean())


def around_pois(scene: Scene, elements: Elements) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids of each POI and element that are near each other and face the same way."""
    pois, radius_m = scene.pois, CHECKED_FEATURES * scene.feature_size_m
    near = pois.tree.sparse_distance_matrix(elements.tree, radius_m, output_type="ndarray")
    i, j = near["i"], near["j"]
    alike = np.einsum("ij,ij->i", pois.normal_target[i], elements.normal_target[j]) > _ALIKE_COS
    return i[alike], j[alike]


def _spread(part_id: int, part: Part, point_m2: float) -> Iterator[np.ndarray]:
    """Yield points at even steps of area along the faces, but for those on see-through texels."""
    so_far_m2 = np.cumsum(face_areas(part.vertices_m, part.faces), dtype=float)
    first = (part_id * _PLASTIC[0] + 0.5) % 1  # So that parts under one step add up rightly.
    count = int(np.ceil(so_far_m2[-1] / point_m2 - first))
    for start in range(0, max(count, 1), _BATCH):
        index = np.arange(start, min(start + _BATCH, count))
        face = so_far_m2.searchsorted((index + first) * point_m2)
        faces, uv = part.faces[face], (index[:, None] * _PLASTIC + first) % 1
        uv = np.where(uv.sum(axis=1, keepdims=True) > 1, 1 - uv, uv)
        weights, rows = np.c_[1 - uv.sum(axis=1), uv], np.zeros(len(index), _ROW)
        rows["r_m"] = np.einsum("ij,ijk->ik", weights, part.vertices_m[faces])
        cross = face_cross(part.vertices_m, faces).astype(float)
        rows["normal"] = cross / np.linalg.norm(cross, axis=1, keepdims=True)
        rows["part"], rows["face"], rows["points"] = part_id, face, 1
        texture = part.material.color_texture
        if texture is not None and texture.shape[2] == 4 and part.uv is not None:
            rows = rows[
                texels(texture, np.einsum("ij,ijk->ik", weights, part.uv[faces]))[:, 3] > 127
            ]
        yield rows


def _merged(rows: np.ndarray, feature_m: float, layer_m: float = np.inf) -> np.ndarray:
    """Return the middlemost of the rows in each cube that face one way and are in one layer."""
    places, normal = rows["r_m"] / feature_m + _OFF_GRID, rows["normal"]
    cubes, axis = np.floor(places), np.abs(normal).argmax(axis=1)
    layer = np.rint(np.sum((places - cubes - 0.5) * normal, axis=1) * feature_m / layer_m)
    group = _groups(*cubes.T, axis, normal[np.arange(len(rows)), axis] < 0, layer)
    points = np.bincount(group, rows["points"])
    middle = np.column_stack([np.bincount(group, rows["points"] * x) / points for x in places.T])
    order = np.lexsort((np.sum((places - middle[group]) ** 2, axis=1), group))
    merged = rows[order[np.flatnonzero(np.diff(group[order], prepend=-1))]]
    merged["points"] = points
    return merged


def _groups(*columns: np.ndarray) -> np.ndarray:
    """Number the distinct rows of some columns of whole numbers, from zero."""
    indices = [column.astype(int) - int(column.min(initial=0)) for column in columns]
    keys = np.ravel_multi_index(indices, [index.max(initial=0) + 1 for index in indices])
    return np.unique(keys, return_inverse=True)[1]


def _outer(scene: Scene, rows: np.ndarray) -> np.ndarray:
    """Try a few directions from each row, and then more wherever those before have found any."""
    caster, outer = scene.caster, np.zeros(len(rows), bool)
    blocks = np.floor(rows["r_m"] / (_NEAR_FEATURES * scene.feature_size_m))
    block, tried = _groups(*blocks.T, *(rows["normal"].T > 0)), np.arange(len(rows))
    for rays in _RAYS:
        outer[tried] = seen = _seen(scene, rows[tried], rays)
        tried = tried[~seen & np.isin(block[tried], block[tried[seen]])]
    for batch in np.array_split(np.flatnonzero(outer), 1 + len(rows) // _BATCH):
        own = rows[batch]  # Of sheets that coincide, only the top one counts.
        top = caster.first_hit(own["r_m"] + caster.offset_m * own["normal"], -own["normal"])
        other = (top.part_id != own["part"]) | (top.face_id != own["face"])
        outer[batch] = ~(other & (top.distance_m < 1.5 * caster.offset_m))
    return outer


def _seen(scene: Scene, rows: np.ndarray, rays: int) -> np.ndarray:
    """Return which rows can be seen along any of some directions, which each row turns anew."""
    seen, cone = np.zeros(len(rows), bool), cone_directions(rays, np.arccos(scene.min_cos_view))
    for batch in np.array_split(np.arange(len(rows)), 1 + len(rows) // _BATCH):
        normal = rows["normal"][batch].astype(float)
        r_m, frames = rows["r_m"][batch] + scene.caster.offset_m * normal, tangent_frames(normal)
        turned = np.exp(2j * np.pi * _PLASTIC[0] * batch)
        for x, y, z in cone:
            left = np.flatnonzero(~seen[batch])
            across = turned[left] * (x + 1j * y)
            local = np.c_[across.real, across.imag, np.full(len(left), z)]
            direction = np.einsum("ij,ijk->ik", local, frames[left])
            near = range_to_sphere_m(r_m[left], direction, scene.keep_out_radius_m)
            clear = ~scene.caster.blocked(r_m[left], direction) & (near <= scene.max_range_m)
            seen[batch[left[clear]]] = True
    return seen
