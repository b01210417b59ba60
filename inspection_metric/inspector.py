"""The inspection component: a frame and a state in, POIs with their nu out."""

from dataclasses import replace

import numpy as np

from gnc_core.messages import Frame, Observations, State
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.views import Metric
from inspection_metric.damage.detector import Detector
from inspection_scene.scene import Scene


class Inspector:
    """Finds the POIs that are in a frame, has the metric judge them, and looks for damage."""

    def __init__(
        self, scene: Scene, ephemeris: Ephemeris, metric: Metric, detector: Detector | None = None
    ) -> None:
        self._detector = detector
        self._scene, self._ephemeris, self.metric = scene, ephemeris, metric

    def step(self, state: State, frame: Frame) -> Observations:
        """Return every POI in view, even those whose nu is zero."""
        views, uv_px = self._scene.in_frame(state, self._ephemeris)
        nu = self.metric.score(views, frame.image, uv_px) if len(views) else np.zeros(0)
        observations = Observations(frame.t_s, views.poi_id, nu)
        if self._detector is None or not frame.image.size:
            return observations
        findings = self._detector.step(state, frame, views, observations)
        return replace(observations, findings=findings)
