"""What the planner flies to see: the POIs, or those and points drawn from the unchecked area."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gnc_core.chance import generator
from gnc_core.messages import Observations, State
from gnc_core.survey import Area
from gnc_core.views import FrameViews, Views
from gnc_planning.aiming import Aimer
from gnc_planning.context import Planner, PlanningContext
from gnc_planning.progress import Progress
from inspection_scene.model import Pois
from inspection_scene.pois.lightable import lit_within
from inspection_scene.surface.findings import find
from inspection_scene.surface.map import SurfaceMap

_LASTS_ORBITS = 1 / 8
"""A draw is kept at least this long, as a planner's tables are slow to make."""
_CANDIDATES, _MOST_DOUBTS = 12, 40
_LEAST_PATCH_SHARE = 2e-4
"""No patch stands for less of the outer area than this."""
_MOST_IN_FRAME = 1 / 3
"""However wide a frame is, it shows no more of the outer area than this."""
_EARLY_COST, _AGAIN_ORBITS = 4.0, 1.3
"""In the first orbit a frame must show this many times more, if that long is left for its light to
come again. Most of what a poorer one would show is then seen in passing."""
_TRIED_WEIGHT = 0.3
"""Of an element whose looks were inconclusive though lit and resolved: more may be so too."""


class PoiGoals:
    """The mission's POIs, with the planner and the aimer that work on them."""

    def __init__(
        self, context: PlanningContext, make_planner: Callable[[PlanningContext], Planner]
    ) -> None:
        self._make_planner = make_planner
        self._start(context)

    def _start(self, context: PlanningContext) -> None:
        self.context, self.planner = context, self._make_planner(context)
        self.progress = Progress(
            context.outlook, context.settings.min_nu, context.safety, context.from_s
        )
        self.aimer = Aimer(context, self.planner, self.progress)

    def see(self, state: State, observations: Observations) -> FrameViews:
        """Take in the answer to a frame, and return the goals that are in it."""
        views, uv_px = self.context.scene.in_frame(state, self.context.ephemeris)
        self.progress.update(views, uv_px, observations)
        return views

    def renew(self, t_s: float) -> None:
        """Get ready for a routing."""

    def ending(self, t_s: float) -> str:
        """Return why the inspection is over, if it is."""
        if self.progress.hopeful(t_s).size:
            return ""
        return "nothing_to_gain" if self.progress.wanted.size else "all_inspected"


class AreaGoals(PoiGoals):
    """For each routing: the POIs that are left, the doubtful findings, and patches of area.

    A patch is an element that is drawn by area from those that are unchecked and will be lit. So
    the same number of them gives an ever finer picture of what is left. To the planner, which is
    built anew for each draw, all of these are POIs.
    """

    def __init__(
        self,
        context: PlanningContext,
        make_planner: Callable[[PlanningContext], Planner],
        surface: SurfaceMap,
        forecast: Callable[[Views], np.ndarray],
        frame_m2: float,
        pois_first: bool,
    ) -> None:
        """`forecast` gives the chance that a view checks an element, and frame_m2 is about what
        a frame spans. With `pois_first`, a POI is always worth a frame, as a doubt is.
        """
        self._frame_m2 = min(frame_m2, _MOST_IN_FRAME * surface.elements.area_m2.sum())
        self._pois_first = pois_first
        self._mission, self._make_planner, self._surface = context, make_planner, surface
        self._area_forecast, self._of_elements = forecast, context.scene.of(surface.elements)
        self._poi_id, self._element_id = np.arange(len(context.scene.pois)), np.zeros(0, int)
        self._draw(0.0)

    def see(self, state: State, observations: Observations) -> FrameViews:
        """Take in the answer to a frame, and return the goals that are in it."""
        assert observations.survey
        self._any_frame = True
        self._surface.apply(observations.t_s, observations.survey.changes)
        own, checked = np.isin(observations.poi_id, self._poi_id), self._checked()
        ids = np.r_[self._poi_id.searchsorted(observations.poi_id[own]), checked]
        nu = np.r_[observations.nu[own], np.ones(len(checked))]
        admitted = np.r_[observations.admitted[own], np.ones(len(checked), bool)]
        return super().see(state, Observations(observations.t_s, ids, nu, admitted))

    def renew(self, t_s: float) -> None:
        """Draw again, unless the last draw is recent or nothing has changed since."""
        if not self._any_frame and self._is_early(t_s) == self._is_early(self.context.from_s):
            self._drawn_s = t_s
        elif t_s >= self._drawn_s + _LASTS_ORBITS * self._mission.motion.period_s:
            before, keys = self.progress, self._keys()
            self._poi_id = self._poi_id[~before.inspected[: len(self._poi_id)]]
            self._draw(t_s)
            _, old, new = np.intersect1d(keys, self._keys(), return_indices=True)
            self.progress.take_over(before, old, new)

    def ending(self, t_s: float) -> str:
        """The inspection is over once all that a new draw can hope for is not worth one frame."""
        if t_s != self._drawn_s:
            return ""
        worth = np.take(self.context.poi_worth, self.progress.hopeful(t_s)).sum()
        return "all_checked" if worth <= self._least_worth else ""

    def _is_early(self, t_s: float) -> bool:
        period_s, left_s = self._mission.motion.period_s, self._mission.ephemeris.duration_s - t_s
        return t_s < period_s and left_s > _AGAIN_ORBITS * period_s

    def _checked(self) -> np.ndarray:
        return len(self._poi_id) + np.flatnonzero(self._surface.checked(self._element_id))

    def _keys(self) -> np.ndarray:
        return np.r_[self._poi_id, -1 - self._element_id]

    def _draw(self, t_s: float) -> None:
        mission, surface = self._mission, self._surface
        findings = find(surface, mission.scene.feature_size_m)
        doubts = np.array([f.middle for f in findings if f.verdict == Area.NEEDS_SECOND_LOOK], int)
        doubts = generator(mission.seed, "doubts", t_s).permutation(doubts[self._lit(doubts, t_s)])
        doubts, (patches, patch_m2) = doubts[:_MOST_DOUBTS], self._patches(t_s)
        self._element_id = np.union1d(doubts, patches)
        if not len(self._keys()):  # A planner needs some goal, if only one that is met.
            self._element_id = np.zeros(1, int)
        pois = _joined((mission.scene.pois, self._poi_id), (surface.elements, self._element_id))
        self._least_worth = mission.settings.min_frame_gain * self._frame_m2 / patch_m2
        cost = self._least_worth * (_EARLY_COST if self._is_early(t_s) else 1)
        first = np.r_[
            np.full(len(self._poi_id), self._pois_first), np.isin(self._element_id, doubts)
        ]
        context = replace(
            mission,
            scene=mission.scene.of(pois),
            forecast=self._forecast,
            from_s=t_s,
            frame_cost=cost,
            poi_worth=1 + first * cost / (mission.settings.min_nu / 2),
            patches=len(self._element_id),
        )
        self._start(context)
        self.progress.inspected[self._checked()] = True
        self._drawn_s, self._any_frame = t_s, False

    def _patches(self, t_s: float) -> tuple[np.ndarray, float]:
        """Return some patches, and the area that each stands for."""
        mission, state, area_m2 = self._mission, self._surface.state, self._surface.elements.area_m2
        weight = np.where(state == Area.INCONCLUSIVE, _TRIED_WEIGHT, state < Area.CLEAR) * area_m2
        most, least_m2 = mission.settings.patches, _LEAST_PATCH_SHARE * area_m2.sum()
        if not weight.any():
            return np.zeros(0, int), least_m2
        rng = generator(mission.seed, "patches", t_s)
        ids = rng.choice(len(weight), _CANDIDATES * most, p=weight / weight.sum())
        lit = self._lit(ids, t_s)
        left_m2 = weight.sum() * lit.mean()
        ids = np.unique(ids[lit][: min(most, int(left_m2 / least_m2))])
        return ids, max(left_m2 / max(len(ids), 1), least_m2)

    def _lit(self, ids: np.ndarray, t_s: float) -> np.ndarray:
        ephemeris = self._mission.ephemeris
        return lit_within(self._of_elements, ids, ephemeris, t_s, ephemeris.duration_s)

    def _forecast(self, views: Views) -> np.ndarray:
        nu, own = self._area_forecast(views), views.poi_id < len(self._poi_id)
        if own.any():
            pois = views[own]
            nu[own] = self._mission.forecast(replace(pois, poi_id=self._poi_id[pois.poi_id]))
        return nu


def _joined(*chosen: tuple[Pois, np.ndarray]) -> Pois:
    names = "r_target_m", "normal_target", "class_id", "part_id"
    r_m, normal, class_id, part_id = (
        np.concatenate([getattr(points, name)[ids] for points, ids in chosen]) for name in names
    )
    return Pois(r_m, normal, class_id, part_id, ("",) * len(r_m))
