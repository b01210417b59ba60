"""What became of the surface and of each piece of damage, beside what the truth allowed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gnc_core.survey import Area
from inspection_scene.surface.elements import Elements
from inspection_scene.surface.findings import Finding, find
from inspection_scene.surface.map import SurfaceMap
from orbit_sim.damage.piece import Damage
from orbit_sim.damage.settings import SHAPE_KINDS

_ON_FEATURES, _UNDER_FEATURES = 1.5, 0.4
"""An element that is within the first of a piece, and not on its far side, lies on it. Within the
second it is under it."""


@dataclass(frozen=True)
class Fate:
    """What became of a piece. Unless it is found or mostly clear, its middle tells."""

    lightable: bool
    outcome: str
    finding: int | None
    clear_share: float
    """Of the area under it."""


class AreaGrades:
    """Holds the flight's map against the true light and the true damage."""

    def __init__(
        self,
        surface: SurfaceMap,
        true_elements: Elements,
        lit: tuple[np.ndarray, np.ndarray],
        pieces: list[Damage],
        feature_m: float,
    ) -> None:
        """`lit` says which elements are lit within the mission, and which only after it."""
        self.surface, self.pieces, self._feature_m = surface, pieces, feature_m
        (self.lightable, later), reach_m = lit, _ON_FEATURES * feature_m
        self._unlit = np.where(later, Area.NOT_LIT_IN_TIME, Area.NEVER_LIT).astype(np.uint8)
        self._on = [np.flatnonzero(piece.touches(true_elements, reach_m)) for piece in pieces]
        self._middles = [_middle(piece, true_elements) for piece in pieces]
        under = (piece.touches(true_elements, _UNDER_FEATURES * feature_m) for piece in pieces)
        self._under = [
            np.union1d(np.flatnonzero(u), i) for u, i in zip(under, self._middles, strict=True)
        ]

    def observe(self, t_s: float, changes: np.ndarray) -> None:
        """Take in the changes that a frame made."""
        self.surface.apply(t_s, changes)
        for name in ("state", "findings", "pieces_under", "fates"):
            vars(self).pop(name, None)

    @cached_property
    def state(self) -> np.ndarray:
        """Each element's `Area`. One that the Sun does not reach has that for its reason."""
        state = self.surface.state
        return np.where((state < Area.CLEAR) & ~self.lightable, self._unlit, state)

    @cached_property
    def findings(self) -> list[Finding]:
        """The map's findings."""
        return find(self.surface, self._feature_m)

    @cached_property
    def pieces_under(self) -> list[list[int]]:
        """For each finding, the pieces that it lies on."""
        surface, owner = self.surface, np.full(len(self.surface.rows), -1)
        for k, finding in enumerate(self.findings):
            owner[finding.ids] = k
        cells = len(surface.elements) + np.flatnonzero(owner[len(surface.elements) :] >= 0)
        under: list[list[int]] = [[] for _ in self.findings]
        for k, (piece, on) in enumerate(zip(self.pieces, self._on, strict=True)):
            near = piece.distance_m(surface.places_m(cells)) <= surface.space.cell_m
            near &= piece.kind in SHAPE_KINDS
            for finding in {*owner[on].tolist(), *owner[cells[near]].tolist()} - {-1}:
                under[finding].append(k)
        return under

    @cached_property
    def fates(self) -> list[Fate]:
        """For each piece. Its finding is the first that lies on it."""
        first = {k: f for f, pieces in reversed(list(enumerate(self.pieces_under))) for k in pieces}
        fates = []
        for k, (middle, under) in enumerate(zip(self._middles, self._under, strict=True)):
            own, area_m2 = Area(self.state[middle]), self.surface.elements.area_m2[under]
            clear = float(np.average(self.state[under] == Area.CLEAR, weights=area_m2))
            verdict = self.findings[first[k]].verdict if k in first else None
            if verdict == Area.SUSPECT:
                outcome = "found"
            elif own == Area.CLEAR or clear > 0.5:
                outcome = "called clear"
            else:
                outcome = (verdict or (Area.INCONCLUSIVE if own == Area.SUSPECT else own)).label
            fates.append(Fate(bool(self.lightable[middle]), outcome, first.get(k), clear))
        return fates

    def summary(self) -> dict[str, object]:
        """Return the entries of summary.json that are about area."""
        area_m2, checked = self.surface.elements.area_m2, self.surface.checked()
        by_state = np.bincount(self.state, area_m2, len(Area))
        suspect = [finding.verdict == Area.SUSPECT for finding in self.findings]
        outcomes = [fate.outcome for fate in self.fates if fate.lightable]

        def total(areas_m2: np.ndarray) -> float:
            return float(f"{areas_m2.sum():.6g}")

        return {
            "area_m2": total(area_m2),
            "lightable_area_m2": total(area_m2[self.lightable]),
            "checked_lightable_area_m2": total(area_m2[checked & self.lightable]),
            "checked_area_share": round(float(area_m2[checked].sum() / area_m2.sum()), 4),
            "areas_m2": {state.name.lower(): total(by_state[state]) for state in Area},
            "feature_size_m": self._feature_m,
            "findings": len(suspect),
            "findings_suspect": sum(suspect),
            "findings_false": sum(
                s and not p for s, p in zip(suspect, self.pieces_under, strict=True)
            ),
            "pieces": len(self.pieces),
            "pieces_lightable": len(outcomes),
            "pieces_lightable_found": outcomes.count("found"),
            "pieces_lightable_called_clear": outcomes.count("called clear"),
        }


def _middle(piece: Damage, elements: Elements) -> int:
    """Return the element nearest a piece's site, of those that face its way if any is near."""
    near = elements.tree.query(piece.site.r_target_m, range(1, min(len(elements), 12) + 1))[1]
    return int(near[np.argmax(elements.normal_target[near] @ piece.site.normal > 0.7)])
