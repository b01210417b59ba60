"""From looks at a POI to a verdict on it."""

import numpy as np

from gnc_core.chance import admitted
from gnc_core.findings import FINDING, OTHER_GEOMETRY_RAD, Verdict
from gnc_core.messages import Frame, Observations, State
from gnc_core.views import Views
from inspection_metric.comparison import HINT
from inspection_metric.examiner import Examiner, Look

_WELL_SEEN_SHARE = 0.7
_STRONG_SCORE, _JOINT_SCORE = 1.5, 1.5
_MAX_LOOKS = {Verdict.NOT_SEEN_WELL_ENOUGH: 3, Verdict.NEEDS_SECOND_LOOK: 8}


class Detector:
    """Looks at a POI in the frame that admits it, and in later ones until its verdict is final."""

    def __init__(self, examiner: Examiner, feature_m: float, seed: int) -> None:
        self._examiner, self._feature_m, self._seed = examiner, feature_m, seed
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
            verdict, evidence = verdict_of(history, self._feature_m)
            if evidence is look:
                picture = look.expected.ravel()
                findings[k] = verdict, look.score, look.place_px, look.window_px, picture
        return findings

    def _is_due(self, views: Views, k: int, passed: bool) -> bool:
        history = self._looks.get(int(views.poi_id[k]))
        if history is None:
            return passed
        lit = views.unshadowed[k] and views.sun_fraction[k] > 0
        if not lit or len(history) >= _MAX_LOOKS.get(verdict_of(history, self._feature_m)[0], 0):
            return False
        return all(
            look.to_camera @ views.to_camera[k] + look.to_sun @ views.to_sun[k] - 1
            < np.cos(OTHER_GEOMETRY_RAD)
            for look in history
        )


def verdict_of(looks: list[Look], feature_m: float) -> tuple[Verdict, Look]:
    """Return the verdict after some looks from different geometry, and the look that shows why.

    Two looks that find something at one place make a POI suspect. A find that stands alone is
    cleared by a clean look, or by two if it was strong, as some damage shows only from some sides.
    """
    last, finds = looks[-1], [look for look in looks if look.score >= 1]
    if any(_agree(look, last, feature_m) for look in looks[:-1]):
        return Verdict.SUSPECT, last
    clean = [look for look in looks if look.score < 1 and look.seen_well >= _WELL_SEEN_SHARE]
    doubt = sum(1 + (look.score >= _STRONG_SCORE) for look in finds)
    if len(clean) >= max(doubt, 1) and (len(looks) > 1 or last.score < HINT):
        return Verdict.NOMINAL, clean[-1]
    if finds:
        return Verdict.NEEDS_SECOND_LOOK, max(finds, key=lambda look: look.score)
    return Verdict.NOT_SEEN_WELL_ENOUGH, max(looks, key=lambda look: look.seen_well)


def _agree(first: Look, second: Look, feature_m: float) -> bool:
    """The stronger the finds, the wider the damage may be, and the farther apart its peaks."""
    least, most = sorted([first.score, second.score])
    apart_m = np.linalg.norm(first.place_target_m - second.place_target_m)
    near = apart_m <= (0.2 + 0.35 * most) * feature_m
    return bool(near and least >= HINT and np.hypot(least, most) >= _JOINT_SCORE)
