"""The search for damage: from one frame after another to changes of the surface map."""

import numpy as np

from gnc_core.rotations import unit
from gnc_core.survey import CHANGE, Area, Survey
from inspection_metric.damage.carving import Carver
from inspection_metric.damage.ledger import Ledger, differ
from inspection_metric.damage.reader import Look
from inspection_metric.damage.rim import Rim
from inspection_scene.render.sensor import srgb_from_linear
from inspection_scene.surface.map import SurfaceMap


class Detector:
    """Adds up the looks, and keeps the map that its surveys describe."""

    def __init__(self, surface: SurfaceMap, feature_m: float) -> None:
        self.surface, self._ledger = surface, Ledger(len(surface.elements))
        self._rim, self._carver = Rim(surface, feature_m), Carver(surface.space)
        self._carved_from, self._carved_s = np.zeros(6), np.nan

    def step(self, t_s: float, look: Look) -> Survey:
        """Return what a look at some time changes."""
        geometry = np.r_[unit(look.sight.pose[0]), look.sight.light.sun_target]
        ids = look.sight.views.poi_id
        state, score, shape = self._ledger.add(
            geometry, ids, look.evidence, look.shape, look.reason
        )
        state, stranded = self._rim.add(ids, state, score)
        changes = self._changes(look, ids, state, shape, score, look.evidence, look.sight.uv_px)
        changes = np.r_[changes, stranded]
        if differ(geometry, self._carved_from) or t_s == self._carved_s:  # Or another tile.
            self._carved_from, self._carved_s = geometry, t_s
            cells, suspect, *found = self._carver.add(look)
            cells += len(self.surface.elements)
            changes = np.r_[
                changes, self._changes(look, cells, suspect * Area.SUSPECT, suspect, *found)
            ]
        shown = self.surface.apply(t_s, changes)
        expected = look.sight.comparison.expected.transpose(1, 2, 0)
        return Survey(changes, srgb_from_linear(expected if shown else expected[:0, :0]))

    def _changes(
        self,
        look: Look,
        ids: np.ndarray,
        state: np.ndarray,
        shape: np.ndarray,
        score: np.ndarray,
        evidence: np.ndarray,
        uv_px: np.ndarray,
    ) -> np.ndarray:
        news = (state != self.surface.rows["state"][ids]) | (state > Area.CLEAR)
        columns = ids, state, shape, score, evidence, *look.sight.optics.frame_px(uv_px).T
        changes = np.zeros(np.count_nonzero(news), CHANGE)
        for name, column in zip(CHANGE.names or (), columns, strict=True):
            changes[name] = column[news]
        return changes
