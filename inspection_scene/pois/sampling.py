"""Spread POIs over the surfaces that can be seen from outside."""

from collections.abc import Sequence

import numpy as np

from gnc_core.errors import InputError
from inspection_scene.load.clean import face_cross
from inspection_scene.load.patterns import first_matches
from inspection_scene.load.source import texels
from inspection_scene.model import Pois, TargetModel
from inspection_scene.rays import RayCaster, cone_directions, tangent_frames

MIN_OPEN_SHARE = 0.25
"""Of the directions within 70 degrees of its normal, a sampled POI is seen from this many."""
PIXEL_SHARE = 1 / 350
"""A pixel's width on the target at a usual range, over the bounding radius."""
_CANDIDATES_PER_POI = 6
_SLIVER_WEIGHT = 0.05
_CANDIDATE = np.dtype([("r_m", float, 3), ("normal", float, 3), ("part", int), ("broad", bool)])


def sample_pois(
    model: TargetModel, caster: RayCaster, count: int, patterns: Sequence[str], seed: int
) -> Pois:
    """Share the POIs among classes by the square root of visible area, and spread each share."""
    rng = np.random.default_rng(seed)
    names = [(part.path, part.material.name, part.class_name) for part in model.parts]
    matches = first_matches(patterns, names, "pois.parts")
    allowed = np.array([i for i in caster.part_ids if matches[i] or not patterns], int)
    class_of_part = model.class_of_part
    surfaces = [
        _Surface(model, caster, allowed[class_of_part[allowed] == class_id], rng)
        for class_id in np.unique(class_of_part[allowed])
    ]
    for draws in (1000, 30_000):  # The second try is for a model that is nearly all inside.
        for surface in surfaces:
            surface.draw(draws)
        weights = np.sqrt([surface.visible_area_m2 for surface in surfaces])
        if weights.any():
            break
    else:
        fix = "Name other parts in pois.parts." if patterns else "Check its materials' opacity."
        raise InputError(f"No opaque surface of {model.name} can be seen from outside. {fix}")
    quotas = _apportion(count, weights)
    chosen = np.concatenate([s.choose(n) for s, n in zip(surfaces, quotas, strict=True) if n])
    part_id = chosen["part"].copy()
    return Pois(
        chosen["r_m"].copy(),
        chosen["normal"].copy(),
        class_of_part[part_id],
        part_id,
        ("",) * count,
    )


def open_share(caster: RayCaster, r_m: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Return the share of directions within 70 degrees of each normal that leave the target."""
    directions = cone_directions(32, np.radians(70)) @ tangent_frames(normal)
    blocked = caster.blocked((r_m + caster.offset_m * normal)[:, None], directions)
    return 1 - blocked.reshape(directions.shape[:2]).mean(axis=1)


class _Surface:
    """The parts of one class, and the visible points found on them so far."""

    def __init__(
        self, model: TargetModel, caster: RayCaster, part_ids: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._model, self._caster, self._part_ids, self._rng = model, caster, part_ids, rng
        parts = [model.parts[i] for i in part_ids]
        areas = [np.linalg.norm(face_cross(p.vertices_m, p.faces), axis=1) / 2 for p in parts]
        self._first_face = np.cumsum([0, *map(len, areas)])
        self._area_so_far_m2 = np.cumsum(np.concatenate(areas), dtype=float)
        self._found, self._drawn = np.zeros(0, _CANDIDATE), 0

    @property
    def visible_area_m2(self) -> float:
        """Both sides of a sheet count, and slivers count for little."""
        seen = np.where(self._found["broad"], 1.0, _SLIVER_WEIGHT).sum()
        return float(2 * self._area_so_far_m2[-1] * seen / self._drawn)

    def draw(self, count: int) -> None:
        """Try points at random, each on a random side, since winding says nothing of outside."""
        spots = np.sort(self._rng.uniform(0, self._area_so_far_m2[-1], count))
        face = np.searchsorted(self._area_so_far_m2, spots)
        owner = np.searchsorted(self._first_face, face, side="right") - 1
        weights = self._rng.dirichlet(np.ones(3), count)
        found, solid = np.zeros(count, _CANDIDATE), np.ones(count, bool)
        found["part"] = self._part_ids[owner]
        for index, start, length in zip(
            *np.unique(owner, return_index=True, return_counts=True), strict=True
        ):
            part, rows = self._model.parts[self._part_ids[index]], slice(start, start + length)
            faces = part.faces[face[rows] - self._first_face[index]]
            found["r_m"][rows] = np.einsum("ij,ijk->ik", weights[rows], part.vertices_m[faces])
            found["normal"][rows] = face_cross(part.vertices_m, faces)
            texture = part.material.color_texture
            if texture is not None and texture.shape[2] == 4 and part.uv is not None:
                uv = np.einsum("ij,ijk->ik", weights[rows], part.uv[faces])
                solid[rows] = texels(texture, uv)[:, 3] >= 128
        side = self._rng.choice([-1, 1], (count, 1))
        found["normal"] *= side / np.linalg.norm(found["normal"], axis=1, keepdims=True)
        share = open_share(self._caster, found["r_m"], found["normal"])
        found = found[solid & (share >= MIN_OPEN_SHARE)]
        found["broad"] = self._is_broad(found)
        self._found, self._drawn = np.concatenate([self._found, found]), self._drawn + count

    def _is_broad(self, found: np.ndarray) -> np.ndarray:
        """Whether, looking straight down, the same class lies here and a pixel to every side."""
        pixel_m = PIXEL_SHARE * self._model.radius_m
        angles = np.arange(6) * np.pi / 3
        ring = np.array([[0, 0, 1], *([np.cos(a), np.sin(a), 1] for a in angles)]) * pixel_m
        origins = found["r_m"][:, None] + ring @ tangent_frames(found["normal"])
        hits = self._caster.first_hit(origins, -found["normal"][:, None])
        class_of_part = self._model.class_of_part
        same = class_of_part[hits.part_id] == class_of_part[self._part_ids[0]]
        return (same & (hits.distance_m < 2 * pixel_m)).reshape(-1, len(ring)).all(axis=1)

    def choose(self, count: int) -> np.ndarray:
        """Return evenly spread points, on slivers only if there is little else."""
        budget = self._drawn + 50 * count
        while len(self._found) < count or (
            self._found["broad"].sum() < _CANDIDATES_PER_POI * count and self._drawn < budget
        ):
            self.draw(2000)
        broad = self._found[self._found["broad"]]
        pool = broad if len(broad) >= count else self._found
        return pool[_spread(pool["r_m"], np.arange(len(pool)), count)]


def _spread(points: np.ndarray, rows: np.ndarray, count: int) -> list[int]:
    """Halve the points along their widest axis into `count` equal cells; take each one's middle."""
    own = points[rows]
    if count == 1:
        return [rows[np.sum((own - own.mean(axis=0)) ** 2, axis=1).argmin()]]
    rows = rows[np.argsort(own[:, own.var(axis=0).argmax()], kind="stable")]
    half = count // 2
    cut = len(rows) * half // count
    return _spread(points, rows[:cut], half) + _spread(points, rows[cut:], count - half)


def _apportion(count: int, weights: np.ndarray) -> np.ndarray:
    """Share out by largest remainder, after one each if there are enough."""
    least = (weights > 0) * (count >= np.count_nonzero(weights))
    exact = least + (count - least.sum()) * weights / weights.sum()
    quotas = np.floor(exact).astype(int)
    quotas[np.argsort(quotas - exact, kind="stable")[: count - quotas.sum()]] += 1
    return quotas
