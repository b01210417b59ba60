"""The search for damage: from one frame after another to changes of the surface map."""

import numpy as np

from gnc_core.rotations import unit
from gnc_core.survey import CHANGE, Area, Survey
from gnc_core.views import Picture
from inspection_metric.damage.carving import Carver
from inspection_metric.damage.examiner import Examiner, Look
from inspection_metric.damage.ledger import Ledger, differ
from inspection_metric.damage.rim import Rim
from inspection_scene.render.sensor import srgb_from_linear
from inspection_scene.surface.map import SurfaceMap


class Detector:
    """Searches every pixel of every frame, and keeps the map that its surveys describe."""

    def __init__(self, examiner: Examiner, surface: SurfaceMap) -> None:
        self.examiner, self.surface = examiner, surface
        self._ledger = Ledger(len(surface.elements))
        self._rim = Rim(surface, examiner.surface.feature_size_m)
        self._carver, self._carved_from = Carver(surface.space, examiner.pinhole), np.zeros(6)

    def step(self, picture: Picture) -> tuple[Survey, Look]:
        """Return what a picture changes, and all that it showed."""
        look = self.examiner.examine(picture)
        geometry = np.r_[unit(picture.pose[0]), picture.light.sun_target]
        ids = look.sight.views.poi_id
        state, score, shape = self._ledger.add(
            geometry, ids, look.evidence, look.shape, look.reason
        )
        state, stranded = self._rim.add(ids, state, score)
        changes = self._changes(ids, state, shape, score, look.evidence, look.sight.uv_px)
        changes = np.r_[changes, stranded]
        if differ(geometry, self._carved_from):
            self._carved_from = geometry
            cells, suspect, *found = self._carver.add(look)
            cells += len(self.surface.elements)
            changes = np.r_[changes, self._changes(cells, suspect * Area.SUSPECT, suspect, *found)]
        shown = self.surface.apply(picture.t_s, changes)
        expected = look.sight.comparison.expected.transpose(1, 2, 0)
        return Survey(changes, srgb_from_linear(expected if shown else expected[:0, :0])), look

    def _changes(
        self,
        ids: np.ndarray,
        state: np.ndarray,
        shape: np.ndarray,
        score: np.ndarray,
        evidence: np.ndarray,
        uv_px: np.ndarray,
    ) -> np.ndarray:
        news = (state != self.surface.rows["state"][ids]) | (state > Area.CLEAR)
        columns = ids, state, shape, score, evidence, *self.examiner.frame_px(uv_px).T
        changes = np.zeros(np.count_nonzero(news), CHANGE)
        for name, column in zip(CHANGE.names or (), columns, strict=True):
            changes[name] = column[news]
        return changes
