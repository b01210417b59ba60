"""Spread POIs over the surfaces that can be seen from outside."""

from collections.abc import Sequence

import numpy as np

from gnc_core.errors import InputError
from inspection_scene.load.patterns import first_matches
from inspection_scene.model import Pois, TargetModel
from inspection_scene.rays import RayCaster, cone_directions, tangent_frames
from inspection_scene.surface.sampler import POINT, Sampler

MIN_OPEN_SHARE = 0.25
"""Of the directions within 70 degrees of its normal, a sampled POI is seen from this many."""
PIXEL_SHARE = 1 / 350
"""A pixel's width on the target at a usual range, over the bounding radius."""
_CANDIDATES_PER_POI = 6
_SLIVER_WEIGHT = 0.05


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
    r_m, normal, part_id = (chosen[field].copy() for field in ("r_m", "normal", "part"))
    return Pois(r_m, normal, class_of_part[part_id], part_id, ("",) * count)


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
        self._sampler = Sampler([model.parts[i] for i in part_ids])
        self._found, self._broad, self._drawn = np.zeros(0, POINT), np.zeros(0, bool), 0

    @property
    def visible_area_m2(self) -> float:
        """Both sides of a sheet count, and slivers count for little."""
        seen = np.where(self._broad, 1.0, _SLIVER_WEIGHT).sum()
        return float(2 * self._sampler.area_m2 * seen / self._drawn)

    def draw(self, count: int) -> None:
        """Try points at random, and keep those that are on solid surface and in the open."""
        found = self._sampler.draw(count, self._rng, in_order=True)
        found["part"] = self._part_ids[found["part"]]
        share = open_share(self._caster, found["r_m"], found["normal"])
        found = found[(found["texel"][:, 3] >= 128) & (share >= MIN_OPEN_SHARE)]
        self._broad = np.concatenate([self._broad, self._is_broad(found)])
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
            self._broad.sum() < _CANDIDATES_PER_POI * count and self._drawn < budget
        ):
            self.draw(2000)
        broad = self._found[self._broad]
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
