"""A piece of damage, and the model that has it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.spatial import KDTree

from inspection_scene.model import Part, Pois, TargetModel


@dataclass(frozen=True, eq=False)
class Site:
    """A place on the true surface."""

    r_target_m: np.ndarray
    normal: np.ndarray
    part_id: int
    poi_id: int | None = None
    """The POI that it is at or beside, if any."""

    @classmethod
    def of(cls, points: Pois, i: int, poi_id: int | None = None) -> "Site":
        """Return one of some points."""
        return cls(points.r_target_m[i], points.normal_target[i], int(points.part_id[i]), poi_id)


@dataclass(frozen=True, eq=False)
class Damage:
    """One piece of damage."""

    kind: str
    site: Site
    size_m: float
    points_m: np.ndarray
    """Points all over it. A part that has moved has them in both of its places."""
    normal_target: np.ndarray
    """The outward normal at each, or zero where it is on both sides."""
    added: Part | None = None
    edits: dict[int, Part] = field(default_factory=dict)
    """The model's parts that it changes, by id, with the changes of the pieces before it."""

    def touches(self, points: Pois, radius_m: float, min_cos: float = -0.5) -> np.ndarray:
        """Return which points have some of it within a radius, on surface that faces as they do."""
        touched = np.zeros(len(points), bool)
        reach_m = np.linalg.norm(self.points_m - self.site.r_target_m, axis=1).max(initial=0)
        near = np.array(points.tree.query_ball_point(self.site.r_target_m, reach_m + radius_m), int)
        lists = self._tree.query_ball_point(points.r_target_m[near], radius_m)
        ids, rows = np.repeat(near, [*map(len, lists)]), np.fromiter(chain(*lists), int)
        cos = np.einsum("ij,ij->i", self.normal_target[rows], points.normal_target[ids])
        touched[ids[cos > min_cos]] = True
        return touched

    def distance_m(self, r_target_m: np.ndarray) -> np.ndarray:
        """Return how far some places are from it."""
        return self._tree.query(r_target_m)[0]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points_m)


def damaged(model: TargetModel, pieces: list[Damage]) -> TargetModel:
    """Return the model with the damage on it. Its parts keep their ids and materials."""
    parts = list(model.parts)
    for piece in pieces:
        for i, part in piece.edits.items():
            parts[i] = replace(part, material=parts[i].material)
    added = [piece.added for piece in pieces if piece.added and len(piece.added.faces)]
    return replace(model, parts=(*parts, *added))
