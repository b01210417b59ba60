"""Searching one frame: from a picture to evidence on each element that it shows."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gnc_core.camera import CameraSettings, Pinhole
from gnc_core.chance import generator
from gnc_core.survey import Area
from gnc_core.views import Picture, Views
from inspection_metric.damage.expected import Pose, Prediction, Predictor
from inspection_metric.damage.features import Comparison, compare, detail_kept, facts
from inspection_metric.damage.gains import Gains
from inspection_metric.damage.registration import shift_px, shifted
from inspection_metric.settings import DetectionSettings
from inspection_metric.weights import SHIPPED, Weights
from inspection_scene.render.sensor import linear_from_srgb, noise_variance
from inspection_scene.render.settings import RenderSettings
from inspection_scene.scene import Scene
from inspection_scene.surface.elements import Elements

SHIPPED_WEIGHTS = SHIPPED / "damage.onnx"
LEAST_FEATURE_PX = 1.5
_BINNED_FEATURE_PX = 2.0
"""A finer camera's pixels are binned until a feature at the longest range spans 2 to 4."""
_LEAST_SNR, _DIM, _MOST_BLUR_PX, _BLACK_SIGMAS = 15.0, 0.01, 3.0, 8.0
_LEAST_FINE, _LEAST_COARSE = 0.14, 0.15
"""With less of its fine detail a frame is out of focus, which the chaser may not know. With less of
its coarse detail it may be that too, or far off its pose, or show a great change, so it clears
nothing."""
_WELL_AIMED_PX, _BLOCK_PX, _NONE = 0.08, 16, np.zeros(1)


@dataclass(frozen=True, eq=False)
class Sight:
    """A registered frame, in binned pixels, and the elements in it."""

    pose: Pose
    comparison: Comparison
    views: Views
    uv_px: np.ndarray
    facts: np.ndarray


@dataclass(frozen=True, eq=False)
class Look:
    """What a frame says. Evidence is the log of how much likelier damage makes the frame."""

    sight: Sight
    evidence: np.ndarray
    """For each of the sight's views."""
    shape: np.ndarray
    """The log odds that any damage there is a change of shape."""
    reason: np.ndarray
    """The `Area` of each, should this frame not check it."""
    foreign: np.ndarray
    """For each block of 2x2 pixels, the evidence that it shows something in front of the model."""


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
        self.surface, self._settings, self._render = scene.of(elements), settings, render
        self._area_features, self._path = elements.area_m2 / scene.feature_size_m**2, path
        full = scene.camera.pinhole
        feature_px = scene.feature_size_m * full.focal_px / scene.max_range_m
        side = int(np.clip(feature_px / _BINNED_FEATURE_PX, 1, full.centre_px.min() / 8))
        self.bin_px = side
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
        self._detail_kept = 0.0, 0.0
        """By the last frame that should have had any."""
        self._was_off = False

    @cached_property
    def weights(self) -> Weights:
        """The network."""
        return Weights(self._path, "damage", threads=2)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.surface.model, self.pinhole, self._render)

    def frame_px(self, uv_px: np.ndarray) -> np.ndarray:
        """Return the places in the camera's own frame of places among the binned pixels."""
        return self.bin_px * (uv_px + 0.5) - 0.5 + self._trim_px

    def sight(self, picture: Picture) -> Sight:
        """Register a picture, predict it, and find the elements in it."""
        surface, pinhole, light = self.surface, self.pinhole, picture.light
        seen, exposure = self._binned(picture.image), 2.0**self._camera.exposure_ev
        pose, prediction = self._predicted(picture, seen[1], exposure)
        gains, feature_m = self._gains.update(seen, prediction, exposure), surface.feature_size_m
        sizes_m = surface.model.radius_m, feature_m
        comparison = compare(seen, prediction, gains, self._camera, pinhole, pose, light, *sizes_m)

        uv_px = pinhole.project((surface.pois.r_target_m - pose[0]) @ pose[1])
        sun = light.sun_target[None], np.array([light.sun_fraction])
        views = surface.views(pose[0][None], *sun, np.flatnonzero(pinhole.contains(uv_px)), True)
        uv_px, areas = uv_px[views.poi_id], self._area_features[views.poi_id]
        sizes = self._feature_px(views), feature_m, self._camera.blur_px
        return Sight(pose, comparison, views, uv_px, facts(comparison, views, uv_px, areas, *sizes))

    def examine(self, picture: Picture) -> Look:
        """Return what a picture says of every element and every pixel in it."""
        sight = self.sight(picture)
        planes = sight.comparison.planes
        if any(extra := [-side % _BLOCK_PX for side in planes.shape[1:]]):
            planes = np.pad(planes, [(0, 0), (0, extra[0]), (0, extra[1])])
        places = (2 * sight.uv_px + 1) / planes.shape[:0:-1] - 1
        logits, foreign = self.weights.run(
            planes=planes[None], places=places[None].astype(np.float32), facts=sight.facts[None]
        )
        evidence, shape = logits[0].T
        reason, least, most = self._limits(sight)
        of_use = not len(most) or most.any()  # A frame of sky alone can show a stray object.
        return Look(sight, evidence.clip(least, most), shape, reason, foreign[0] * of_use)

    def _predicted(
        self, picture: Picture, grey: np.ndarray, exposure: float
    ) -> tuple[Pose, Prediction]:
        """Return the registered pose and its prediction. A well aimed camera needs no sketch."""
        seed = int(generator(0, "expected", picture.t_s).integers(2**31))
        predictor, pose, light = self._predictor, picture.pose, picture.light
        sun_error_rad = np.radians(self._settings.sun_error_deg)
        first = None if self._was_off else predictor.predict(pose, light, sun_error_rad, seed + 1)
        sketch = first.grey if first else predictor.sketch(pose, light, seed)
        reach_px = self._settings.pointing_error_px / self.bin_px + 1
        by_px = shift_px(grey, exposure * sketch, reach_px)
        self._was_off = np.hypot(*by_px) > _WELL_AIMED_PX
        if first and not self._was_off:
            return pose, first
        pose = shifted(pose, by_px, self.pinhole.focal_px)
        return pose, predictor.predict(pose, light, sun_error_rad, seed + 1)

    def _feature_px(self, views: Views) -> np.ndarray:
        return self.surface.feature_size_m * self.pinhole.focal_px / views.range_m

    def _limits(self, sight: Sight) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return why each look may fall short, and the least and most evidence that it may give.

        The network never saw much worse looks than these limits allow. A surface that is darker
        than it should be may be damaged, but a frame that is black all over says nothing.
        """
        (u, v), comparison = np.rint(sight.uv_px).astype(int).T, sight.comparison
        feature_px, blur_px = self._feature_px(sight.views), self._camera.blur_px
        seen, expected = (light[:, v, u] for light in (comparison.seen, comparison.expected))
        level = np.minimum(expected.max(axis=0), 2 * seen.max(axis=0))
        lost = _LEAST_SNR * comparison.noise[v, u] / feature_px
        dark, bright = level < lost, seen.min(axis=0) >= 1
        small = (feature_px < max(LEAST_FEATURE_PX, blur_px)) | (blur_px > _MOST_BLUR_PX)
        fine, coarse = self._detail_kept = detail_kept(comparison) or self._detail_kept
        unlike = coarse < _LEAST_COARSE
        small |= fine < _LEAST_FINE * coarse and not unlike
        slanted = feature_px * sight.views.cos_view < LEAST_FEATURE_PX
        reason = np.select(
            [dark | (level < _DIM), bright, small | slanted],
            [Area.TOO_DARK, Area.TOO_BRIGHT, Area.TOO_SMALL],
            Area.INCONCLUSIVE,
        )
        black = comparison.seen.max() < _BLACK_SIGMAS * np.sqrt(noise_variance(_NONE, self._camera))
        void = black | small | (np.maximum(seen, expected).max(axis=0) < lost)
        return (
            reason,
            np.where(dark | bright | void | unlike, 0, -np.inf),
            np.where(void, 0, np.inf),
        )

    def _binned(self, image: np.ndarray) -> np.ndarray:
        (left, top), side = self._trim_px, self.bin_px
        height, width = self.pinhole.height_px, self.pinhole.width_px
        planes = image[top : top + side * height, left : left + side * width].transpose(2, 0, 1)
        steps = np.ndindex(side, side)
        total = sum(linear_from_srgb(planes[:, v::side, u::side].copy()) for v, u in steps)
        return np.asarray(total) / np.float32(side**2)
