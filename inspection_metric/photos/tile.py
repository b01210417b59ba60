"""A picture on a canvas, beside the model's render there."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt, maximum_filter, minimum_filter

from gnc_core.camera import CameraSettings, Pose
from inspection_metric.damage.expected import Prediction
from inspection_metric.damage.features import Expectation
from inspection_metric.photos.appearance import Appearance
from inspection_metric.photos.photo import GREY
from inspection_metric.photos.shading import DIRECT, Response, Shading
from inspection_metric.registration.canvas import Canvas, Photograph
from inspection_scene.render.sensor import noise_variance

_FULL, _BEYOND_PX = 0.99, 4
_BLURS_PX = (0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 3.1)
_PLAIN_SKY, _SKY_SIGMAS, _RIM_PX = 0.9, 4.0, 2
"""The sky is plain if this share of it is within so many sigmas of one level."""


@dataclass(frozen=True, eq=False)
class Tile:
    """Planes have the shape (channels, H, W), and pixels of the target (channels, N)."""

    canvas: Canvas
    pose: Pose
    """The canvas's."""
    seen: np.ndarray
    covered: np.ndarray
    prediction: Prediction
    on: np.ndarray
    """Which pixels hold any of the target: those covered, and a rim that blurs into them."""
    r_target_m: np.ndarray
    shading: Shading

    @classmethod
    def of(
        cls,
        photograph: Photograph,
        canvas: Canvas,
        pose: Pose,
        prediction: Prediction,
        sun: np.ndarray,
        radius_m: float,
    ) -> "Tile":
        """Put a picture on a canvas that has this pose and this prediction."""
        (image, covered), layers = photograph.on(canvas), prediction.layers
        seen, on = (
            np.atleast_3d(image).transpose(2, 0, 1),
            maximum_filter(covered, 2 * _BEYOND_PX + 1) & (layers.cover > 0),
        )
        seen = np.where(seen > _FULL, 1, seen.clip(0))
        r_view = canvas.pinhole.directions(np.argwhere(on)[:, ::-1]).astype(np.float32)
        rays, r_cam = (r_view @ R.T.astype(np.float32) for R in (pose[1], canvas.R_cam_view))
        r_m = pose[0] + rays * (radius_m * layers.distance[on] / layers.cover[on])[:, None]
        lens = photograph.calibration
        corner = np.hypot(lens.width_px, lens.height_px) / 2 / lens.focal_px
        off_axis = (np.arccos(r_cam[:, 2].clip(max=1)) / np.float32(np.arctan(corner))) ** 2
        shading = Shading.of(prediction, on, rays, sun, off_axis, len(seen))
        return cls(canvas, pose, np.ascontiguousarray(seen), covered, prediction, on, r_m, shading)

    @cached_property
    def whole(self) -> np.ndarray:
        """Which of the target's pixels are in the picture, and have no sky in them."""
        return (self.covered & (self.prediction.layers.cover == 1))[self.on]

    @cached_property
    def side(self) -> np.ndarray:
        """The side of a cube that each pixel of the target faces most."""
        return self.shading.sides.argmax(axis=0)

    @cached_property
    def sensor(self) -> CameraSettings:
        """The noise of the picture, from its smoothest places."""
        grey = self.seen.mean(axis=0)
        bends = abs(cv2.Laplacian(np.sqrt(grey), -1)) / np.sqrt(20)
        midtones, darkest = (
            self.on & self.covered & (grey > 0.004) & (grey < 0.9),
            self.covered & (grey <= 0.004),
        )
        sigma = np.quantile(bends[midtones], 0.3) / 0.385 if midtones.any() else 0.01
        well_e = float(np.clip(1 / (2 * sigma + 1e-9) ** 2, 200, 2e4))
        read = np.sqrt(np.mean(grey[darkest] ** 2)) if darkest.any() else 0.0
        return CameraSettings(full_well_e=well_e, read_noise_e=max(float(read), 2e-4) * well_e)

    @cached_property
    def sky(self) -> tuple[np.ndarray, bool]:
        """What is behind the target, and whether that is plain. Else it is the picture's own."""
        solid = (self.prediction.layers.cover > 0).astype(np.uint8)
        sky = self.covered & (cv2.dilate(solid, np.ones((2 * _RIM_PX + 1,) * 2)) == 0)
        if not sky.any():
            return np.zeros_like(self.seen), False
        level = np.median(self.seen[:, sky][:, :: 1 + sky.sum() // 5000], axis=1)[:, None, None]
        noise = np.sqrt(noise_variance(level, self.sensor))
        if np.mean((abs(self.seen - level) < _SKY_SIGMAS * noise)[:, sky]) > _PLAIN_SKY:
            return level + 0 * self.seen, True
        nearest = distance_transform_edt(~sky, return_distances=False, return_indices=True)
        return np.where(solid, self.seen[:, nearest[0], nearest[1]], self.seen), False

    def expectation(self, response: Response, exposure: np.ndarray, blur_px: float) -> Expectation:
        """Return what the model would show, with the fitted light and finish."""
        layers, (sky, _) = self.prediction.layers, self.sky
        terms = response.terms(self.shading, self.shading.exposed(exposure))
        target, sunlight = (self.spread(a.sum(axis=0)) for a in (terms, terms[DIRECT]))
        scale = sunlight.mean(axis=0) / (layers.sunlight.mean(axis=0) + 1e-9)
        layers = replace(
            layers, sunlight=sunlight, sunlight_squared=layers.sunlight_squared * scale**2
        )
        backdrop = np.broadcast_to(sky, target.shape)
        prediction = Prediction(target, backdrop, layers, self.prediction.paths)
        return Expectation.of(prediction, np.ones(1, np.float32), np.float32(1), blur_px)

    def appearance(self, known: Appearance) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return `Appearance.at` the target's pixels, in the picture's channels."""
        ratio, variance, weight = known.at(self.r_target_m, self.side)
        return ratio if len(self.seen) == 3 else (GREY @ ratio)[None], variance, weight

    def spread(self, pixels: np.ndarray) -> np.ndarray:
        """Return three planes that hold some values of the target's pixels."""
        planes = np.zeros((3, *self.on.shape), np.float32)
        planes[:, self.on] = pixels
        return planes

    def blur_px(self, sharp: np.ndarray) -> float:
        """Return the blur that makes a grey render most like the picture."""
        grey, on = self.seen.mean(axis=0), self.on & minimum_filter(self.covered, 9)
        seen = np.sqrt(grey) - np.sqrt(cv2.GaussianBlur(grey, (0, 0), 3))

        def likeness(blur_px: float) -> float:
            soft = cv2.GaussianBlur(sharp, (0, 0), blur_px).clip(0, 1)
            detail = (np.sqrt(soft) - np.sqrt(cv2.GaussianBlur(soft, (0, 0), 3)))[on]
            return float(detail @ seen[on] / (np.linalg.norm(detail) + 1e-9))

        return max(_BLURS_PX, key=likeness)
