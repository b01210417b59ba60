"""From looks at a POI to a verdict on it."""

import numpy as np

from gnc_core.chance import admitted
from gnc_core.findings import FINDING, OTHER_GEOMETRY_RAD, Verdict
from gnc_core.messages import Frame, Observations, State
from gnc_core.views import Views
from inspection_metric.examiner import Examiner, Look

_WELL_SEEN_SHARE = 0.75
_CONFIRMING_SCORE = 0.8
"""Less will do at a place that an earlier look has already named."""
_MAX_LOOKS = 12


class Detector:
    """Looks at a POI in the frame that admits it, and in later ones until its verdict is final."""

    def __init__(self, examiner: Examiner, seed: int) -> None:
        self._examiner, self._seed = examiner, seed
        self._looks: dict[int, list[Look]] = {}

    def step(
        self, state: State, frame: Frame, views: Views, observations: Observations
    ) -> np.ndarray:
        """Return a finding for each row of the observations, which are those of the views."""
        findings = np.zeros(len(views), FINDING)
        passed = admitted(self._seed, observations)
        rows = [k for k in range(len(views)) if self._is_due(views, k, passed[k])]
        if not rows:
            return findings
        looks = self._examiner.examine(state, frame.image, views[np.array(rows)])
        for k, look in zip(rows, looks, strict=True):
            history = self._looks.setdefault(int(views.poi_id[k]), [])
            history.append(look)
            verdict, evidence = verdict_of(history, self._examiner.radius_m)
            if evidence is look:
                picture = look.expected.ravel()
                findings[k] = verdict, look.score, look.place_px, look.window_px, picture
        return findings

    def _is_due(self, views: Views, k: int, passed: bool) -> bool:
        history = self._looks.get(int(views.poi_id[k]))
        if history is None:
            return passed
        if not (views.unshadowed[k] and views.sun_fraction[k] > 0) or len(history) == _MAX_LOOKS:
            return False
        if verdict_of(history, self._examiner.radius_m)[0] in (Verdict.NOMINAL, Verdict.SUSPECT):
            return False
        return all(
            look.to_camera @ views.to_camera[k] + look.to_sun @ views.to_sun[k] - 1
            < np.cos(OTHER_GEOMETRY_RAD)
            for look in history
        )


def verdict_of(looks: list[Look], radius_m: float) -> tuple[Verdict, Look]:
    """Return the verdict after some looks from different geometry, and the look that shows why.

    Two looks that find something at one place make a POI suspect. After one, it takes two clean
    looks to clear it, as some damage shows only from some sides.
    """
    last, hits = looks[-1], [look for look in looks if look.score >= 1]
    for first in hits:
        for second in looks:
            apart_m = np.linalg.norm(first.place_target_m - second.place_target_m)
            if second is not first and second.score >= _CONFIRMING_SCORE and apart_m <= radius_m:
                return Verdict.SUSPECT, last
    clean = [look for look in looks if look.score < 1 and look.seen_well >= _WELL_SEEN_SHARE]
    if len(clean) > len(hits):
        return Verdict.NOMINAL, clean[-1]
    if hits:
        return Verdict.NEEDS_SECOND_LOOK, hits[-1]
    return Verdict.NOT_SEEN_WELL_ENOUGH, max(looks, key=lambda look: look.seen_well)
