"""From looks at a POI to a verdict on it."""

from itertools import combinations

import numpy as np

from gnc_core.findings import FINDING, OTHER_GEOMETRY_RAD, Verdict
from gnc_core.views import Picture, Views
from inspection_metric.damage.examiner import Examiner, Look

_SETTLED, _NOMINAL, _DOUBTFUL, _SUSPECT = -4.0, -2.0, 0.0, 7.0
"""Bounds on the sum of the looks' evidence."""
_CLEAN, _FIND = -1.5, 1.0
"""Bounds on one look's evidence."""
_SAME_PLACE_FEATURES = 2.5
_MAX_LOOKS = 8


class Detector:
    """Looks at a POI in the frame that admits it, and in later ones until it is settled."""

    def __init__(self, examiner: Examiner, feature_m: float) -> None:
        self._examiner, self._feature_m = examiner, feature_m
        self._looks: dict[int, list[Look]] = {}

    def step(self, picture: Picture, views: Views, admitted: np.ndarray) -> np.ndarray:
        """Return a finding for each view, given which of them the metric admitted."""
        findings = np.zeros(len(views), FINDING)
        rows = [k for k in range(len(views)) if self._is_due(views, k, admitted[k])]
        if not rows:
            return findings
        looks = self._examiner.examine(picture, views[np.array(rows)])
        for k, look in zip(rows, looks, strict=True):
            history = self._looks.setdefault(int(views.poi_id[k]), [])
            history.append(look)
            verdict, expected = verdict_of(history, self._feature_m), look.expected.ravel()
            findings[k] = verdict, look.evidence, look.place_px, look.window_px, expected
        return findings

    def _is_due(self, views: Views, k: int, passed: bool) -> bool:
        history = self._looks.get(int(views.poi_id[k]))
        if history is None:
            return passed
        verdict = verdict_of(history, self._feature_m)
        clean = verdict == Verdict.NOMINAL and _total(history) <= _SETTLED
        if clean or verdict == Verdict.SUSPECT or len(history) >= _MAX_LOOKS:
            return False
        return views.sun_fraction[k] > 0 and all(
            look.to_camera @ views.to_camera[k] + look.to_sun @ views.to_sun[k] - 1
            < np.cos(OTHER_GEOMETRY_RAD)
            for look in history
        )


def verdict_of(looks: list[Look], feature_m: float) -> Verdict:
    """Return the verdict after some looks from different geometry.

    Poor pictures, however many, do not make a POI nominal. One find, however strong, does not make
    it suspect: that takes another at the same place.
    """
    total = _total(looks)
    places_m = [look.place_target_m for look in looks if look.evidence >= _FIND]
    if total >= _SUSPECT and any(
        np.linalg.norm(first - second) <= _SAME_PLACE_FEATURES * feature_m
        for first, second in combinations(places_m, 2)
    ):
        return Verdict.SUSPECT
    if total <= _NOMINAL and min(look.evidence for look in looks) <= _CLEAN:
        return Verdict.NOMINAL
    doubtful = places_m and total >= _DOUBTFUL
    return Verdict.NEEDS_SECOND_LOOK if doubtful else Verdict.NOT_SEEN_WELL_ENOUGH


def _total(looks: list[Look]) -> float:
    return sum(look.evidence for look in looks)
