"""Searching one frame for damage around some of its POIs."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from gnc_core.camera import CameraSettings
from gnc_core.chance import generator
from gnc_core.findings import PICTURE_PX
from gnc_core.views import Picture, Views
from inspection_metric.damage.features import SIDE, describe, fit_albedos, shrunk
from inspection_metric.damage.windows import Window, WindowCutter
from inspection_metric.settings import DetectionSettings
from inspection_metric.weights import SHIPPED, Weights
from inspection_scene.render.sensor import noise_variance, srgb_from_linear
from inspection_scene.render.settings import RenderSettings
from inspection_scene.scene import Scene

SHIPPED_WEIGHTS = SHIPPED / "damage.onnx"
_LEAST_FEATURE_PX, _LEAST_SNR, _MOST_MISFIT = 1.5, 15.0, 2.0


@dataclass(frozen=True, eq=False)
class Look:
    """What one frame shows around one POI."""

    evidence: float
    """The log of how much likelier this picture is with damage than without."""
    place_px: np.ndarray
    place_target_m: np.ndarray
    window_px: np.ndarray
    expected: np.ndarray
    to_camera: np.ndarray
    to_sun: np.ndarray


class Examiner:
    """Compares frames with the flight model. A look depends only on its picture."""

    def __init__(
        self,
        scene: Scene,
        settings: DetectionSettings,
        camera: CameraSettings,
        render: RenderSettings,
        path: Path = SHIPPED_WEIGHTS,
    ) -> None:
        self._scene, self._settings = scene, settings
        self._camera, self._cutter = camera, WindowCutter(scene, settings, camera, render)
        self._path = path

    @cached_property
    def _weights(self) -> Weights:
        return Weights(self._path, "damage")

    def examine(self, picture: Picture, views: Views) -> list[Look]:
        """Return a look for each view."""
        seed = int(generator(0, "expected", picture.t_s).integers(2**31))
        windows = self._cutter.cut(picture.pose, picture.light, picture.image, views, seed)
        return [self._look(window, views[k : k + 1]) for k, window in enumerate(windows)]

    def _look(self, window: Window, view: Views) -> Look:
        fitted = fit_albedos(window, self._settings.albedo_error)
        logit, cells = self._weights.run(windows=describe(window, fitted, self._camera)[None])
        on_disc = shrunk((window.reach <= 1) & window.inside) > 0
        peak = np.unravel_index(np.argmax(cells[0] + 100 * on_disc), on_disc.shape)
        row, column = ((np.array(peak) + 0.5) / SIDE * len(window.seen)).astype(int)
        corner_px, far_px = window.edges_px.reshape(2, 2)
        share = (np.array([column, row]) + 0.5) / len(window.seen)
        picture = Image.fromarray(srgb_from_linear(fitted.mean(axis=2)))
        evidence = float(logit[0]) - self._weights.metadata["prior_log_odds"]
        return Look(
            evidence=evidence if self._can_clear(window, fitted) else max(evidence, 0.0),
            place_px=corner_px + share * (far_px - corner_px) - 0.5,
            place_target_m=window.r_target_m[row, column],
            window_px=window.edges_px,
            expected=np.asarray(picture.resize((PICTURE_PX,) * 2, Image.Resampling.BICUBIC)),
            to_camera=view.to_camera[0],
            to_sun=view.to_sun[0],
        )

    def _can_clear(self, window: Window, fitted: np.ndarray) -> bool:
        """Return whether a look may speak against damage. The network never saw much worse ones."""
        seen, expected = (light[window.inside].mean() + 1e-4 for light in (window.seen, fitted))
        noise = np.sqrt(noise_variance(expected, self._camera))
        clipped = np.mean((window.seen == 1).all(axis=2)[window.reach <= window.reach.min() + 1])
        return bool(
            window.feature_px >= max(_LEAST_FEATURE_PX, window.blur_px)
            and expected * window.feature_px >= _LEAST_SNR * noise
            and abs(np.log(seen / expected)) < np.log(_MOST_MISFIT)
            and clipped < 0.5
        )
