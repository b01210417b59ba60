"""Metrics that never look at the picture, so that their forecast is their score."""

import numpy as np

from gnc_core.views import Views
from inspection_metric.settings import MetricSettings
from inspection_scene.scene import Scene


class _Blind:
    needs_image = False

    def __init__(self, scene: Scene, settings: MetricSettings) -> None:
        self._scene, self._settings = scene, settings

    def forecast(self, views: Views) -> np.ndarray:
        raise NotImplementedError

    def score(self, views: Views, image: np.ndarray, uv_px: np.ndarray) -> np.ndarray:
        """Return the forecast."""
        return self.forecast(views)


class GeometricMetric(_Blind):
    """Line of sight alone (Eq. 11)."""

    def forecast(self, views: Views) -> np.ndarray:
        """Return min(1, (d0 / d)^2)."""
        full_range_m = self._settings.full_range_m or self._scene.max_range_m / 2
        return np.minimum(1, (full_range_m / views.range_m) ** 2)


class IlluminationMetric(_Blind):
    """A Blinn-Phong band (Eq. 12), blind to eclipse and cast shadow as published."""

    def forecast(self, views: Views) -> np.ndarray:
        """Return 1 where N.L > 0 and kd N.L + ks (N.H)^alpha is within the band."""
        settings, cos_sun = self._settings, views.cos_sun
        glint = np.maximum(views.cos_half, 0) ** settings.shininess
        intensity = (settings.diffuse * cos_sun + settings.specular * glint) * self._light(views)
        return 1.0 * (
            (cos_sun > 0) & (intensity >= settings.band[0]) & (intensity <= settings.band[1])
        )

    def _light(self, views: Views) -> np.ndarray | float:
        return 1.0


class ShadowMetric(IlluminationMetric):
    """The same band, dimmed by eclipse and cast shadow: the best that is known without a frame."""

    def _light(self, views: Views) -> np.ndarray | float:
        return views.sun_fraction * views.unshadowed
