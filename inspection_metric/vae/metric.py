"""The paper's learned metric (Eq. 13), flown on ONNX Runtime."""

from pathlib import Path

import numpy as np

from gnc_core.camera import brightness
from gnc_core.errors import InputError
from gnc_core.views import Views
from inspection_metric.forecast import Forecast
from inspection_metric.learning import Lesson, Progress
from inspection_metric.patches import cut_patches
from inspection_metric.settings import MetricSettings
from inspection_metric.vae.reading import Reading
from inspection_metric.weights import SHIPPED, Weights
from inspection_scene.load.settings import TargetSettings
from inspection_scene.render.settings import RenderSettings
from inspection_scene.scene import Scene

SHIPPED_WEIGHTS = SHIPPED / "gateway_vae.onnx"


class VaeMetric:
    """Trusts a patch that the network recognises and encodes with little variance."""

    needs_image = True
    training_needs = ("torch", "onnx")

    def __init__(self, scene: Scene, settings: MetricSettings) -> None:
        path = settings.weights or SHIPPED_WEIGHTS
        self._scene, self._min_brightness = scene, settings.min_brightness
        self.weights = Weights(path, "vae")
        self.weights_sha256, metadata = self.weights.sha256, self.weights.metadata
        if tuple(metadata["classes"]) != scene.model.classes:
            raise InputError(
                f"{path} was trained on {metadata['target']}, whose classes are "
                f"{', '.join(metadata['classes'])}. Those of {scene.model.name} are "
                f"{', '.join(scene.model.classes)}. Remove 'metrics.weights', or point it at a "
                "file that `sunward train` made for this target."
            )
        self.thresholds = np.array(metadata["thresholds"])
        self._forecast = Forecast(np.array(metadata["forecast"]), scene.max_range_m)

    @staticmethod
    def shipped_weights(target: TargetSettings, render: RenderSettings) -> Path | None:
        """Return the shipped file for the built-in target as it comes, rendered by Mitsuba."""
        changed = target.file or target.classes or target.exclude
        return None if changed or render.engine != "mitsuba" else SHIPPED_WEIGHTS

    @staticmethod
    def learn(lesson: Lesson, path: Path, progress: Progress) -> str:
        """Train the network. Only this needs torch."""
        from inspection_metric.vae.training import train_vae

        return train_vae(lesson, path, progress)

    def forecast(self, views: Views) -> np.ndarray:
        """Return the mean nu that such views had in training."""
        return self._forecast(views)

    def score(self, views: Views, image: np.ndarray, uv_px: np.ndarray) -> np.ndarray:
        """Return nu from the patch around each POI."""
        reading = Reading.of(self.weights, cut_patches(self._scene, views, image, uv_px))
        bright = brightness(image, uv_px) >= self._min_brightness
        return reading.nu(views.class_id, self.thresholds) * bright
