"""Small windows of a frame around POIs, each registered with its prediction.

A blur is two matrix products, because on arrays this small `scipy.ndimage` takes 3 times as long.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gnc_core.camera import CameraSettings, Pinhole
from gnc_core.findings import CHECKED_FEATURES
from gnc_core.lighting import Lighting
from gnc_core.views import Views
from inspection_metric.damage.expected import Predictor
from inspection_metric.settings import DetectionSettings
from inspection_scene.rays import cone_directions, tangent_frames
from inspection_scene.render.sensor import linear_from_srgb
from inspection_scene.render.settings import RenderSettings
from inspection_scene.scene import Scene
from inspection_scene.surface.finish import finish_at
from inspection_scene.surface.mark import sample

LEAST_SIDE_PX = 19
_LEAST_FEATURE_PX = 2.0
"""A finer camera's pixels are binned until a feature at the longest range spans 2 to 4."""
_REACH_FEATURES = CHECKED_FEATURES + 0.4
_PROBES = np.c_[0.8 * cone_directions(24, 0.1)[:, :2] / 0.1, np.full(24, 0.25)]
"""Points spread over a disc, a little above it, in units of the checked radius."""
_SKY_WEIGHT = 0.1
"""Light just off the target's edge is mostly the target's own, spread by resampling."""
_RESAMPLING_PX2 = 0.06
"""The variance of the blur that a prediction has from being resampled."""


@dataclass(frozen=True, eq=False)
class Window:
    """Arrays over the (binned) pixels of a square. Light is linear, and 1 fills the well."""

    seen: np.ndarray
    """Shape (N, N, 3)."""
    inside: np.ndarray
    """Which pixels are in the frame."""
    predicted: np.ndarray
    """Shape (N, N, Suns, 3): registered and blurred, but not clipped."""
    bounced: np.ndarray
    """The part of the prediction that is earthshine or has come off other surfaces."""
    share: np.ndarray
    """Each material's share of a pixel's light, shape (N, N, materials)."""
    finish: np.ndarray
    """The model's colour, roughness and metallic, shape (N, N, 5)."""
    r_target_m: np.ndarray
    """The surface that each pixel shows."""
    reach: np.ndarray
    """How far that is from the POI, over the checked radius; infinite on sky."""
    edges_px: np.ndarray
    """Left, top, right and bottom, from the corner of the whole frame."""
    feature_px: float
    blur_px: float
    cos_view: float
    in_view: float
    """How much of the checked surface, as seen from above, the camera can see."""


class WindowCutter:
    """Cuts the windows of one camera's frames."""

    def __init__(
        self,
        scene: Scene,
        settings: DetectionSettings,
        camera: CameraSettings,
        render: RenderSettings,
    ) -> None:
        self._scene, self._settings, self._render = scene, settings, render
        full = scene.camera.pinhole
        feature_px = scene.feature_size_m * full.focal_px / scene.max_range_m
        self._bin = int(np.clip(feature_px / _LEAST_FEATURE_PX, 1, full.centre_px.min() / 8))
        self._pinhole = Pinhole(
            full.width_px // self._bin, full.height_px // self._bin, full.focal_px / self._bin
        )
        self._trim_px = np.array([full.width_px, full.height_px]) % self._bin // 2
        self._blur_px, self._exposure = camera.blur_px / self._bin, 2.0**camera.exposure_ev
        self._softening_px = max(self._blur_px**2 - _RESAMPLING_PX2, 0) ** 0.5
        self._reach_px = int(np.ceil(settings.pointing_error_px / self._bin)) + 1
        materials = [part.material for part in scene.model.parts]
        number = {material: k for k, material in enumerate(materials)}
        self._material_of_part = np.array([*map(number.get, materials), -1])
        self._radius_m = CHECKED_FEATURES * scene.feature_size_m

    @cached_property
    def _predictor(self) -> Predictor:
        sun_error_deg = self._settings.sun_error_deg
        return Predictor(self._scene.model, self._pinhole, self._render, sun_error_deg)

    def cut(
        self,
        pose: tuple[np.ndarray, np.ndarray],
        lighting: Lighting,
        image: np.ndarray,
        views: Views,
        seed: int,
    ) -> list[Window]:
        """Return a window for each view in a frame. They share one pointing error."""
        pinhole = self._pinhole
        centres_px = np.rint(pinhole.project(-views.to_camera @ pose[1]))
        halves_px = _REACH_FEATURES * self._scene.feature_size_m * pinhole.focal_px / views.range_m
        halves_px = halves_px.clip(max=pinhole.centre_px.max()).clip(LEAST_SIDE_PX // 2)
        frame, drafts, misfit = self._binned(image), [], 0.0
        for centre_px, half_px in zip(centres_px, halves_px.astype(int), strict=True):
            wide_px = half_px + self._reach_px
            uv_px = _grid(centre_px, half_px, 1)
            inside = np.all(abs(uv_px - pinhole.centre_px) <= pinhole.centre_px, axis=2)
            seen = sample(frame, uv_px)
            fine = self._exposure * self._predictor.window(
                pose, lighting, _grid(centre_px, wide_px, 0.5), seed
            )
            misfit += _misfits(seen, inside, blurred(_grey(fine), 2 * self._softening_px))
            drafts.append((fine, uv_px, seen, inside))
        steps = np.unravel_index(np.argmin(misfit), np.shape(misfit))
        shift_px = np.array(steps[::-1]) / 2 - self._reach_px
        return [
            self._window(views[k : k + 1], pose, shift_px, *draft) for k, draft in enumerate(drafts)
        ]

    def _binned(self, image: np.ndarray) -> np.ndarray:
        left, top = self._trim_px
        height, width, side = self._pinhole.height_px, self._pinhole.width_px, self._bin
        linear = linear_from_srgb(image[top : top + side * height, left : left + side * width])
        return linear.reshape(height, side, width, side, 3).mean(axis=(1, 3))

    def _window(
        self,
        view: Views,
        pose: tuple[np.ndarray, np.ndarray],
        shift_px: np.ndarray,
        fine: np.ndarray,
        uv_px: np.ndarray,
        seen: np.ndarray,
        inside: np.ndarray,
    ) -> Window:
        scene, half_px = self._scene, len(seen) // 2
        left, top = (2 * (shift_px + self._reach_px)).astype(int)
        fine = fine[top : top + 4 * half_px + 1, left : left + 4 * half_px + 1]
        rays = self._pinhole.directions(_grid(uv_px[half_px, half_px] + shift_px, half_px, 0.5))
        rays = rays @ pose[1].T
        hits = scene.caster.first_hit(pose[0], rays)
        range_m = np.minimum(hits.distance_m, 2 * scene.max_range_m).reshape(*fine.shape[:2], 1)
        material = self._material_of_part[hits.part_id].reshape(range_m.shape)
        light = (_grey(fine)[..., None] + 1e-6) * np.where(material < 0, _SKY_WEIGHT, 1)
        light = blurred(light * (material == np.unique(material)), 1 + self._softening_px)
        light, soft = light[::2, ::2], blurred(fine[::2, ::2], self._softening_px)

        whole = np.arange(range_m.size).reshape(fine.shape[:2])[::2, ::2].ravel()
        r_m, part_id = (pose[0] + rays * range_m).reshape(-1, 3)[whole], hits.part_id[whole]
        near_m = np.linalg.norm(r_m - scene.pois.r_target_m[view.poi_id], axis=1)
        finish = np.column_stack(finish_at(scene.model, part_id, hits.face_id[whole], r_m))
        return Window(
            seen=seen,
            inside=inside,
            predicted=soft[:, :, :-1],
            bounced=soft[:, :, -1],
            share=light / light.sum(axis=2, keepdims=True),
            finish=finish.reshape(*inside.shape, -1),
            r_target_m=r_m.reshape(seen.shape),
            reach=np.where(part_id < 0, np.inf, near_m / self._radius_m).reshape(inside.shape),
            edges_px=(
                self._bin * np.array([uv_px[0, 0], uv_px[-1, -1] + 1]) + self._trim_px
            ).ravel(),
            feature_px=scene.feature_size_m * self._pinhole.focal_px / float(view.range_m[0]),
            blur_px=self._blur_px,
            cos_view=float(view.cos_view[0]),
            in_view=self._share_in_view(view),
        )

    def _share_in_view(self, view: Views) -> float:
        caster, normal = self._scene.caster, view.normal[0]
        above_m = self._radius_m * _PROBES @ tangent_frames(view.normal)[0]
        hits = caster.first_hit(self._scene.pois.r_target_m[view.poi_id] + above_m, -normal)
        on = hits.distance_m <= self._radius_m
        if not on.any():
            return 1.0
        r_m = above_m[on] - hits.distance_m[on, None] * normal + caster.offset_m * hits.normal[on]
        r_m += self._scene.pois.r_target_m[view.poi_id]
        return 1 - float(caster.blocked(r_m, view.to_camera).mean())


def filtered(image: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return a square array with a matrix of weights applied along each of its first two axes."""
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    tall = weights @ image.reshape(len(image), -1)
    wide = weights @ tall.reshape(len(weights), len(image), -1)
    return wide.reshape(len(weights), len(weights), *image.shape[2:])


def blurred(image: np.ndarray, sigma_px: float) -> np.ndarray:
    """Return a square array under a Gaussian blur of its first two axes."""
    offsets_px = np.arange(len(image)) - np.arange(len(image))[:, None]
    return filtered(image, np.exp(np.maximum(-0.5 * (offsets_px / max(sigma_px, 0.1)) ** 2, -20)))


def _misfits(seen: np.ndarray, inside: np.ndarray, fine: np.ndarray) -> np.ndarray:
    """Return how badly a window fits each shift of a wider, grey prediction, in half pixels.

    It compares the slopes of log brightness, which a wrong albedo leaves alone.
    """
    seen, fine = (np.log(np.minimum(grey, 1) + 0.02) for grey in (seen.mean(axis=2), fine))
    span = 2 * len(seen) - 1
    error = np.lib.stride_tricks.sliding_window_view(fine, (span, span))[..., ::2, ::2] - seen
    down = abs(error[..., 2:, :] - error[..., :-2, :]) * (inside[2:] & inside[:-2])
    across = abs(error[..., 2:] - error[..., :-2]) * (inside[:, 2:] & inside[:, :-2])
    return down.sum(axis=(2, 3)) + across.sum(axis=(2, 3))


def _grey(prediction: np.ndarray) -> np.ndarray:
    """Return the mean over the Suns and the colours."""
    return np.einsum("hwsc->hw", prediction[:, :, :-1]) / prediction[0, 0, :-1].size


def _grid(centre_px: np.ndarray, half_px: int, step_px: float) -> np.ndarray:
    """Return the (u, v) of a square of points, shape (rows, columns, 2)."""
    offsets_px = np.arange(-half_px, half_px + step_px / 2, step_px)
    return centre_px + np.dstack(np.meshgrid(offsets_px, offsets_px))
