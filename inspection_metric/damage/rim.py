"""The rim of a piece of damage: beside a suspect element, a little evidence is enough."""

import numpy as np

from gnc_core.survey import Area
from inspection_scene.surface.map import SurfaceMap

_SCORE, _FEATURES, _NEIGHBOURS = 1.0, 1.5, 16


class Rim:
    """Remembers each element's state by its own evidence, so that a rim goes with its middle."""

    def __init__(self, surface: SurfaceMap, feature_m: float) -> None:
        self._surface, self._reach_m = surface, _FEATURES * feature_m
        self._own = np.zeros(len(surface.elements), np.uint8)

    def add(
        self, ids: np.ndarray, state: np.ndarray, score: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take in the own states of the elements in view.

        Return them with the rims, and the changes of any others that are a rim no longer.
        """
        withdrawn = np.any((self._own[ids] == Area.SUSPECT) & (state != Area.SUSPECT))
        self._own[ids], grown = state, state.copy()
        leaning = np.flatnonzero((score >= _SCORE) & (state != Area.SUSPECT))
        grown[leaning[self._touch_suspects(ids[leaning])]] = Area.SUSPECT
        return grown, self._stranded(ids) if withdrawn else self._surface.rows[:0]

    def _touch_suspects(self, ids: np.ndarray) -> np.ndarray:
        elements = self._surface.elements
        r_m, normal = elements.r_target_m[ids], elements.normal_target[ids]
        distance_m, near = elements.tree.query(r_m, range(1, min(_NEIGHBOURS, len(elements)) + 1))
        alike = np.einsum("ijk,ik->ij", elements.normal_target[near], normal) > 0
        return np.any((self._own[near] == Area.SUSPECT) & alike & (distance_m < self._reach_m), 1)

    def _stranded(self, in_view: np.ndarray) -> np.ndarray:
        rim = np.flatnonzero((self._surface.state == Area.SUSPECT) & (self._own != Area.SUSPECT))
        rim = np.setdiff1d(rim, in_view)
        changes = self._surface.rows[rim[~self._touch_suspects(rim)]]
        changes["state"], changes["evidence"] = self._own[changes["id"]], 0
        return changes
