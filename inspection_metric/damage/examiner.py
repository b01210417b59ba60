"""Searching the frames of a camera whose pose, light and response are known well."""

from functools import cached_property
from pathlib import Path

import numpy as np

from gnc_core.camera import CameraSettings, Pinhole, Pose
from gnc_core.chance import generator
from gnc_core.views import Picture
from inspection_metric.damage.expected import Prediction, Predictor
from inspection_metric.damage.features import Expectation, compare
from inspection_metric.damage.gains import Gains
from inspection_metric.damage.reader import SHIPPED_WEIGHTS, Look, Optics, Reader, Sight
from inspection_metric.damage.registration import shift_px, shifted
from inspection_metric.settings import DetectionSettings
from inspection_scene.render.sensor import linear_from_srgb
from inspection_scene.render.settings import RenderSettings
from inspection_scene.scene import Scene
from inspection_scene.surface.elements import Elements

_BINNED_FEATURE_PX = 2.0
"""A finer camera's pixels are binned until a feature at the longest range spans 2 to 4."""
_WELL_AIMED_PX = 0.08


class Examiner:
    """Compares frames with the flight model. It learns the materials' gains as they come."""

    def __init__(
        self,
        scene: Scene,
        elements: Elements,
        settings: DetectionSettings,
        camera: CameraSettings,
        render: RenderSettings,
        path: Path = SHIPPED_WEIGHTS,
    ) -> None:
        self._reader, self._scene = Reader(scene, elements, path), scene
        self._settings, self._render = settings, render
        full = scene.camera.pinhole
        feature_px = scene.feature_size_m * full.focal_px / scene.max_range_m
        side = int(np.clip(feature_px / _BINNED_FEATURE_PX, 1, full.centre_px.min() / 8))
        self._bin_px = side
        self.pinhole = Pinhole(full.width_px // side, full.height_px // side, full.focal_px / side)
        self._trim_px = np.array([full.width_px, full.height_px]) % side // 2
        self._camera = camera.model_copy(
            update={
                "blur_px": camera.blur_px / side,
                "full_well_e": camera.full_well_e * side**2,
                "read_noise_e": camera.read_noise_e * side,
            }
        )
        self._gains = Gains(scene.model.material_of_part.max() + 1, settings.albedo_error)
        self._was_off = False

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self._scene.model, self.pinhole, self._render)

    def _frame_px(self, uv_px: np.ndarray) -> np.ndarray:
        return self._bin_px * (uv_px + 0.5) - 0.5 + self._trim_px

    def sight(self, picture: Picture) -> Sight:
        """Register a picture, predict it, and find the elements in it."""
        seen, exposure = self._binned(picture.image), 2.0**self._camera.exposure_ev
        pose, prediction = self._predicted(picture, seen[1], exposure)
        gains = np.float32(exposure) * self._gains.update(seen, prediction, exposure)

        def expect(rows: slice) -> Expectation:
            band = prediction[rows]
            gain = gains[band.layers.material.round().astype(np.intp)]
            return Expectation.of(band, gain, gains[0], self._camera.blur_px)

        sizes_m = self._scene.model.radius_m, self._scene.feature_size_m
        known = self._camera, self.pinhole, pose, picture.light, *sizes_m
        comparison = compare(seen, expect, *known)
        optics = Optics(self.pinhole, self._camera, self._frame_px)
        return self._reader.sight(optics, pose, picture.light, comparison)

    def examine(self, picture: Picture) -> Look:
        """Return what a picture says of every element and every pixel in it."""
        return self._reader.read(self.sight(picture))

    def _predicted(
        self, picture: Picture, grey: np.ndarray, exposure: float
    ) -> tuple[Pose, Prediction]:
        """Return the registered pose and its prediction. A well aimed camera needs no sketch."""
        seed = int(generator(0, "expected", picture.t_s).integers(2**31))
        predictor, pose, light = self._predictor, picture.pose, picture.light
        sun_error_rad = np.radians(self._settings.sun_error_deg)
        first = None if self._was_off else predictor.predict(pose, light, sun_error_rad, seed + 1)
        sketch = first.grey if first else predictor.sketch(pose, light, seed)
        reach_px = self._settings.pointing_error_px / self._bin_px + 1
        by_px = shift_px(grey, exposure * sketch, reach_px)
        self._was_off = np.hypot(*by_px) > _WELL_AIMED_PX
        if first and not self._was_off:
            return pose, first
        pose = shifted(pose, by_px, self.pinhole.focal_px)
        return pose, predictor.predict(pose, light, sun_error_rad, seed + 1)

    def _binned(self, image: np.ndarray) -> np.ndarray:
        (left, top), side = self._trim_px, self._bin_px
        height, width = self.pinhole.height_px, self.pinhole.width_px
        planes = image[top : top + side * height, left : left + side * width].transpose(2, 0, 1)
        steps = np.ndindex(side, side)
        total = sum(linear_from_srgb(planes[:, v::side, u::side].copy()) for v, u in steps)
        return np.asarray(total) / np.float32(side**2)
