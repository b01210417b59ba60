"""The `legibility` metric, flown on ONNX Runtime."""

from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit

from gnc_core.camera import brightness
from gnc_core.views import FrameViews, Views
from inspection_metric.legibility.expectation import Expectation
from inspection_metric.legibility.features import Features
from inspection_metric.settings import MetricSettings
from inspection_metric.weights import SHIPPED, Weights
from inspection_scene.scene import Scene, look_up
from inspection_scene.surface.mark import room_table

SHIPPED_WEIGHTS = SHIPPED / "legibility.onnx"


class LegibilityMetric:
    """Admits a POI when the judge is very likely to pass it."""

    needs_image = True

    def __init__(
        self, scene: Scene, settings: MetricSettings, path: Path = SHIPPED_WEIGHTS
    ) -> None:
        self._scene, self._settings, self._expectation = scene, settings, Expectation(scene)
        self.weights = Weights(path, "legibility")
        self.weights_sha256 = self.weights.sha256
        self._forecast = np.array(self.weights.metadata["forecast"])

    @cached_property
    def _room(self) -> np.ndarray:
        return room_table(self._scene)

    def forecast(self, views: Views) -> np.ndarray:
        """Return the mean nu that such views had in training, with the default sensor."""
        room = look_up(self._room, views.poi_id, views.to_camera)
        return self._forecast.take(self._expectation.cells(views, room)) * views.sun_fraction

    def probability(self, views: FrameViews, image: np.ndarray) -> np.ndarray:
        """Return the probability that the judge passes each POI."""
        inputs = Features(self._scene, self._expectation, views)(image)
        return expit(self.weights.run(**inputs)[0].astype(float))

    def score(self, views: FrameViews, image: np.ndarray, uv_px: np.ndarray) -> np.ndarray:
        """Return nu."""
        return gated(self.probability(views, image), brightness(image, uv_px), self._settings)


def gated(probability: np.ndarray, brightness: np.ndarray, settings: MetricSettings) -> np.ndarray:
    """Return the probability where it and the brightness are high enough, and otherwise zero."""
    sure = probability >= settings.min_probability
    return probability * (sure & (brightness >= settings.min_brightness))
