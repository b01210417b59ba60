"""Searching one frame for damage around some of its POIs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from gnc_core.camera import CameraSettings, Pinhole
from gnc_core.chance import generator
from gnc_core.ephemeris import Ephemeris
from gnc_core.findings import PICTURE_PX
from gnc_core.messages import State
from gnc_core.views import Views
from inspection_metric.comparison import Window, blurred, compare, misfits
from inspection_metric.expected import Predictor, directions
from inspection_metric.settings import DetectionSettings
from inspection_scene.rays import cone_directions, tangent_frames
from inspection_scene.render_settings import RenderSettings
from inspection_scene.scene import Scene
from inspection_scene.sensor import linear_from_srgb, srgb_from_linear

_LEAST_FEATURE_PX = 2.0
"""A finer camera's pixels are binned until a feature at the longest range spans 2 to 4."""
_CONTEXT_PX, _LEAST_HALF_PX = 2, 9
_PROBES = np.c_[0.8 * cone_directions(24, 0.1)[:, :2] / 0.1, np.full(24, 0.25)]
"""Points spread over a disc, a little above it, in units of the checked radius."""
_SKY_WEIGHT = 0.1
"""Light just off the target's edge is mostly the target's own, spread by resampling."""
_RESAMPLING_PX2 = 0.06
"""The variance of the blur that a prediction has from being resampled."""


@dataclass(frozen=True, eq=False)
class Look:
    """What one frame shows around one POI."""

    score: float
    seen_well: float
    """The share of the checked surface that is in view or, if less, the share of that on which
    damage would have stood out."""
    place_px: np.ndarray
    place_target_m: np.ndarray
    window_px: np.ndarray
    expected: np.ndarray
    to_camera: np.ndarray
    to_sun: np.ndarray


class Examiner:
    """Compares frames with the flight model. A look depends only on the frame and the state."""

    def __init__(
        self,
        scene: Scene,
        ephemeris: Ephemeris,
        settings: DetectionSettings,
        camera: CameraSettings,
        render: RenderSettings,
    ) -> None:
        self._scene, self._ephemeris, self._settings = scene, ephemeris, settings
        full = scene.camera.pinhole
        feature_px = scene.feature_size_m * full.focal_px / scene.max_range_m
        self._bin = int(np.clip(feature_px / _LEAST_FEATURE_PX, 1, full.centre_px.min() / 8))
        self._pinhole = Pinhole(
            full.width_px // self._bin, full.height_px // self._bin, full.focal_px / self._bin
        )
        self._trim_px = np.array([full.width_px, full.height_px]) % self._bin / 2
        self._blur_px, self._exposure = camera.blur_px / self._bin, 2.0**camera.exposure_ev
        self._softening_px = max(self._blur_px**2 - _RESAMPLING_PX2, 0) ** 0.5
        self._reach_px = int(np.ceil(settings.pointing_error_px / self._bin)) + 1
        self._noise = 1 / camera.full_well_e, (camera.read_noise_e / camera.full_well_e) ** 2
        self._render = render
        materials = [part.material for part in scene.model.parts]
        number = {material: k for k, material in enumerate(materials)}
        self._material_of_part = np.array([*map(number.get, materials), -1])
        self._radius_m = settings.radius_features * scene.feature_size_m

    @cached_property
    def _predictor(self) -> Predictor:
        sun_error_deg = self._settings.sun_error_deg
        return Predictor(self._scene.model, self._pinhole, self._render, sun_error_deg)

    def examine(self, state: State, image: np.ndarray, views: Views) -> list[Look]:
        """Return a look for each view. The windows share one pointing error."""
        pose = self._scene.camera.pose_in_target(state)
        lighting, pinhole = self._ephemeris.lighting(state.t_s), self._pinhole
        seed = int(generator(0, "expected", state.t_s).integers(2**31))
        centres_px = np.rint(pinhole.project(-views.to_camera @ pose[1]))
        radii_px = self._radius_m * pinhole.focal_px / views.range_m
        halves_px = np.clip(radii_px + _CONTEXT_PX, _LEAST_HALF_PX, pinhole.centre_px.max())
        frame, windows, misfit = self._binned(image), [], 0.0
        for centre_px, half_px in zip(centres_px, halves_px.astype(int), strict=True):
            wide_px = half_px + self._reach_px
            uv_px = _grid(centre_px, half_px, 1)
            inside = np.all(abs(uv_px - pinhole.centre_px) <= pinhole.centre_px, axis=2)
            u, v = np.moveaxis(uv_px.clip(0, 2 * pinhole.centre_px).astype(int), -1, 0)
            fine = self._exposure * self._predictor.window(
                pose, lighting, _grid(centre_px, wide_px, 0.5), seed
            )
            misfit += misfits(frame[v, u], inside, blurred(_grey(fine), 2 * self._softening_px))
            windows.append((fine, uv_px, frame[v, u], inside))
        steps = np.unravel_index(np.argmin(misfit), np.shape(misfit))
        shift_px = np.array(steps[::-1]) / 2 - self._reach_px
        return [
            self._look(views[k : k + 1], pose, shift_px, *window)
            for k, window in enumerate(windows)
        ]

    def _share_in_view(self, view: Views) -> float:
        """Return how much of the surface around a POI, as seen from above, the camera can see."""
        caster, normal = self._scene.caster, view.normal[0]
        above_m = self._radius_m * _PROBES @ tangent_frames(view.normal)[0]
        hits = caster.first_hit(self._scene.pois.r_target_m[view.poi_id] + above_m, -normal)
        on = hits.distance_m <= self._radius_m
        if not on.any():
            return 1.0
        r_m = above_m[on] - hits.distance_m[on, None] * normal + caster.offset_m * hits.normal[on]
        r_m += self._scene.pois.r_target_m[view.poi_id]
        return 1 - float(caster.blocked(r_m, view.to_camera).mean())

    def _binned(self, image: np.ndarray) -> np.ndarray:
        left, top = self._trim_px.astype(int)
        height, width, side = self._pinhole.height_px, self._pinhole.width_px, self._bin
        linear = linear_from_srgb(image[top : top + side * height, left : left + side * width])
        return linear.reshape(height, side, width, side, 3).mean(axis=(1, 3))

    def _look(
        self,
        view: Views,
        pose: tuple[np.ndarray, np.ndarray],
        shift_px: np.ndarray,
        fine: np.ndarray,
        uv_px: np.ndarray,
        seen: np.ndarray,
        inside: np.ndarray,
    ) -> Look:
        scene, half_px = self._scene, len(seen) // 2
        left, top = (2 * (shift_px + self._reach_px)).astype(int)
        fine = fine[top : top + 4 * half_px + 1, left : left + 4 * half_px + 1]
        rays = directions(self._pinhole, _grid(uv_px[half_px, half_px] + shift_px, half_px, 0.5))
        rays = rays @ pose[1].T
        hits = scene.caster.first_hit(pose[0], rays)
        range_m = np.minimum(hits.distance_m, 2 * scene.max_range_m).reshape(*fine.shape[:2], 1)
        points_m = (pose[0] + rays * range_m)[::2, ::2].reshape(-1, 3)
        near = np.linalg.norm(points_m - scene.pois.r_target_m[view.poi_id], axis=1)
        near[np.isinf(hits.distance_m.reshape(fine.shape[:2])[::2, ::2]).ravel()] = np.inf
        material = self._material_of_part[hits.part_id].reshape(range_m.shape)
        light = (_grey(fine)[..., None] + 1e-6) * np.where(material < 0, _SKY_WEIGHT, 1)
        light = blurred(light * (material == np.unique(material)), 1 + self._softening_px)[::2, ::2]
        soft = blurred(fine[::2, ::2], self._softening_px)
        window = Window(
            seen,
            inside,
            soft[:, :, :-1],
            soft[:, :, -1],
            light / light.sum(axis=2, keepdims=True),
            near.reshape(inside.shape) / self._radius_m,
            scene.feature_size_m * self._pinhole.focal_px / float(view.range_m[0]),
            float(view.cos_view[0]),
        )
        found = compare(window, self._settings.albedo_error, self._blur_px, self._noise)
        peak = int(found.score.argmax() if found.score.any() else near.argmin())
        clear = found.seen_well[window.disc].sum() / max(window.disc.sum(), 1)
        picture = Image.fromarray(srgb_from_linear(found.expected))
        edges_px = self._bin * np.array([uv_px[0, 0], uv_px[-1, -1] + 1]) + self._trim_px // 1
        return Look(
            score=float(found.score.flat[peak]),
            seen_well=min(float(clear), self._share_in_view(view)),
            place_px=self._bin * (uv_px.reshape(-1, 2)[peak] + 0.5) - 0.5 + self._trim_px // 1,
            place_target_m=points_m[peak],
            window_px=edges_px.ravel(),
            expected=np.asarray(picture.resize((PICTURE_PX,) * 2, Image.Resampling.BICUBIC)),
            to_camera=view.to_camera[0],
            to_sun=view.to_sun[0],
        )


def _grey(prediction: np.ndarray) -> np.ndarray:
    """Return the mean over the Suns and the colours."""
    return np.einsum("hwsc->hw", prediction[:, :, :-1]) / prediction[0, 0, :-1].size


def _grid(centre_px: np.ndarray, half_px: int, step_px: float) -> np.ndarray:
    """Return the (u, v) of a square of points, shape (rows, columns, 2)."""
    offsets_px = np.arange(-half_px, half_px + step_px / 2, step_px)
    return centre_px + np.dstack(np.meshgrid(offsets_px, offsets_px))
