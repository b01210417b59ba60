"""The inspection component: a frame and a state in, POIs with their nu out."""

import numpy as np

from gnc_core.ephemeris import Ephemeris
from gnc_core.messages import Frame, Observations, State
from gnc_core.views import Metric
from inspection_scene.scene import Scene


class Inspector:
    """Finds the POIs that are in a frame, and has the metric judge them."""

    def __init__(self, scene: Scene, ephemeris: Ephemeris, metric: Metric) -> None:
        self._scene, self._ephemeris, self.metric = scene, ephemeris, metric

    def step(self, state: State, frame: Frame) -> Observations:
        """Return every POI in view, even those whose nu is zero."""
        views, uv_px = self._scene.in_frame(state, self._ephemeris)
        nu = self.metric.score(views, frame.image, uv_px) if len(views) else np.zeros(0)
        return Observations(frame.t_s, views.poi_id, np.asarray(nu, dtype=float))
