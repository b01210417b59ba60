"""The network's input: how a frame differs from its prediction, and what could explain that."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter

from gnc_core.camera import CameraSettings, Pinhole, Pose
from gnc_core.lighting import Lighting
from gnc_core.storage.compiled import compiled
from gnc_core.views import Views
from inspection_metric.damage.expected import Prediction
from inspection_scene.render.bands import in_bands
from inspection_scene.render.sensor import blur_taps, noise_variance
from inspection_scene.render.view import Layers

PLANES, FACTS = 17, 8
LIMIT = 4.0
"""No input is larger than this."""
_EDGE, _EDGE_SHARE, _COLOR_EDGE_SHARE = 0.15, 0.003, 0.4
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, -1], [0.5, -1, 0.5]], np.float32)
"""From the logarithms of R, G and B to brightness and two hues."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """A frame beside its prediction. Light is linear, and 1 fills the well."""

    seen: np.ndarray
    expected: np.ndarray
    """Fitted, blurred and clipped. Both have the shape (3, H, W)."""
    noise: np.ndarray
    range_m: np.ndarray
    """To the model's surface; infinite on the sky."""
    cover: np.ndarray
    planes: np.ndarray
    """float32 of shape (PLANES, H, W)."""


@dataclass(frozen=True, eq=False)
class Expectation:
    """A prediction as the sensor would have it."""

    soft: np.ndarray
    """Six blurred planes: R, G and B; the variance among a pixel's rays; the grey that it would
    have in shadow; and the variance of its bounced light."""
    backdrop: np.ndarray
    layers: Layers

    def __getitem__(self, rows: slice) -> "Expectation":
        return Expectation(self.soft[:, rows], self.backdrop[:, rows], self.layers[rows])

    @classmethod
    def of(
        cls, prediction: Prediction, gain: np.ndarray, sky_gain: np.floating, blur_px: float
    ) -> "Expectation":
        """Return it, given what multiplies the target's light in each pixel, and the sky's."""
        layers, backdrop = prediction.layers, sky_gain * prediction.backdrop
        direct, sharp = _grey(layers.sunlight), np.empty((6, *layers.cover.shape), np.float32)
        sharp[:3] = gain * prediction.target + backdrop * (1 - layers.cover)
        sharp[3] = gain**2 * np.maximum(layers.sunlight_squared - direct**2, 0)
        sharp[4] = np.maximum(_grey(sharp[:3]) - gain * direct, 0)
        sharp[5] = (gain * (_grey(prediction.target) - direct)) ** 2 / (prediction.paths + 0.25)
        return cls(_blurred(sharp, blur_taps(blur_px).astype(np.float32)), backdrop, layers)


def compare(
    seen: np.ndarray,
    expect: Callable[[slice], Expectation],
    camera: CameraSettings,
    pinhole: Pinhole,
    pose: Pose,
    light: Lighting,
    radius_m: float,
    feature_m: float,
) -> Comparison:
    """Return the comparison, given what to expect of any rows, and the camera in these pixels."""
    shape = seen.shape[1:]
    expected, planes = np.empty_like(seen), np.empty((PLANES, *shape), np.float32)
    noise, range_m, cover = np.empty((3, *shape), np.float32)

    def fill(rows: slice, own: slice) -> None:
        sizes = radius_m, feature_m * pinhole.focal_px
        band = _compared(seen[:, rows], expect(rows), camera, pose, light, *sizes)
        for whole, part in zip((expected, noise, range_m, cover, planes), band, strict=True):
            whole[..., rows, :][..., own, :] = part[..., own, :]

    in_bands(fill, shape, len(blur_taps(camera.blur_px)) // 2 + 1)
    return Comparison(seen, expected, noise, range_m, cover, planes)


def _compared(
    seen: np.ndarray,
    expectation: Expectation,
    camera: CameraSettings,
    pose: Pose,
    light: Lighting,
    radius_m: float,
    feature_px_m: float,
) -> tuple[np.ndarray, ...]:
    """Return a band's expected light, noise, range, cover and planes."""
    soft, backdrop, layers = expectation.soft, expectation.backdrop, expectation.layers
    cover = layers.cover
    expected = np.minimum(soft[:3], 1)
    grey = _grey(expected)
    noise = np.sqrt(noise_variance(grey, camera))
    floor = 0.002 + 0.02 * grey + 2 * noise
    got, model, level = np.log(seen + floor), np.log(expected + floor), grey + floor

    solid, planes = np.maximum(cover, 1e-6), np.empty((PLANES, *cover.shape), np.float32)
    range_m = np.where(cover > 0, radius_m * layers.distance / solid, np.inf)
    planes[:3] = _squashed(6 * np.tensordot(_OPPONENTS, _misfit(got, model, np.log(level)), 1))
    planes[3:6] = np.tensordot(_OPPONENTS, model, 1)
    planes[3] = planes[3] / 2 + 1.5
    planes[6] = _squashed(6 * np.sqrt(soft[3]) / level)
    planes[7] = _squashed(2 * (_grey(got) - np.log(np.minimum(soft[4], 1) + floor)))
    planes[8] = _squashed(3 * _grey(abs(got - np.log(np.minimum(backdrop, 1) + floor))))
    planes[9] = cover * (np.log(_grey(layers.color) / solid + 0.01) / 2 + 1)
    planes[10] = 2 * cover - 1
    planes[11] = -2 * np.tensordot(pose[1][:, 2].astype(np.float32), layers.normal, 1)
    sun = (light.sun_fraction * light.sun_target).astype(np.float32)
    planes[12] = 2 * np.tensordot(sun, layers.normal, 1)
    planes[13] = cover * np.log(feature_px_m / 2 / range_m.clip(1e-9, 1e9))
    planes[14] = 2 * _grey((seen >= 1).astype(np.float32))
    planes[15] = np.log(noise / level) / 2 + 2
    planes[16] = _squashed(10 * np.sqrt(soft[5]) / level)
    return expected, noise, range_m, cover, np.clip(planes, -LIMIT, LIMIT, out=planes)


def facts(
    comparison: Comparison,
    views: Views,
    uv_px: np.ndarray,
    area_features: np.ndarray,
    feature_px: np.ndarray,
    feature_m: float,
    blur_px: float,
) -> np.ndarray:
    """Return what tells an element from the rest of its pixel, shape (N, FACTS)."""
    u, v = np.rint(uv_px).astype(int).T
    behind = (comparison.range_m[v, u] - views.range_m) / feature_m
    columns = [
        np.arcsinh(2 * behind.clip(-50, 50)) / 2,
        2 * views.cos_view - 1,
        views.cos_sun * views.sun_fraction,
        views.unshadowed * views.sun_fraction,
        np.log(feature_px / 3),
        np.log(area_features) / 2,
        np.full(len(u), blur_px),
        comparison.cover[v, u],
    ]
    return np.column_stack(columns).clip(-LIMIT, LIMIT).astype(np.float32)


def detail_kept(comparison: Comparison, covered: np.ndarray | None) -> tuple[float, float] | None:
    """Return how much of the predicted fine and coarse detail a frame has, if there is any."""
    seen, expected, kept = np.sqrt(comparison.seen[1]), np.sqrt(comparison.expected[1]), []
    for step in (1, 1 + min(min(seen.shape) // 8, 9)):
        got, model = (
            a[step:-step, step:-step] * 4
            - (a[: -2 * step, step:-step] + a[2 * step :, step:-step])
            - (a[step:-step, : -2 * step] + a[step:-step, 2 * step :])
            for a in (seen, expected)
        )
        if covered is not None:
            model *= minimum_filter(covered, 2 * step + 1)[step:-step, step:-step]
        kept.append(float(np.sum(got * model) / (np.sum(model * model) + 1e-9)))
    return (kept[0], kept[1]) if np.mean(abs(model) > _EDGE) > _EDGE_SHARE else None


@compiled(fastmath=True, nogil=True)
def _misfit(got: np.ndarray, model: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Return the difference of two logarithms, less a share of any edge that is in colour alone.

    Two materials share a pixel there. It has the gain of only one, and its spread is of grey.
    """
    misfit = got - model
    for c, v in np.ndindex(len(got), got.shape[1] - 2):
        for u in range(got.shape[2] - 2):
            own = max(
                abs(model[c, v, u + 1] - model[c, v + 2, u + 1]),
                abs(model[c, v + 1, u] - model[c, v + 1, u + 2]),
            )
            shared = max(
                abs(grey[v, u + 1] - grey[v + 2, u + 1]), abs(grey[v + 1, u] - grey[v + 1, u + 2])
            )
            slack, x = _COLOR_EDGE_SHARE * max(own - shared, 0), misfit[c, v + 1, u + 1]
            misfit[c, v + 1, u + 1] = x - min(max(x, -slack), slack)
    return misfit


def _grey(planes: np.ndarray) -> np.ndarray:
    return (planes[0] + planes[1] + planes[2]) / 3


def _squashed(x: np.ndarray) -> np.ndarray:
    """About arcsinh, and several times quicker."""
    return np.copysign(np.log(1 + abs(x)), x)


@compiled(fastmath=True, nogil=True)
def _blurred(planes: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Blur along both axes, with the edge repeated. `scipy.ndimage` takes ten times as long."""
    _, height, width = planes.shape
    reach, out = len(taps) // 2, np.zeros_like(planes)
    tall = np.empty(width + 2 * reach, np.float32)
    for plane, row in np.ndindex(len(planes), height):
        tall[:] = 0
        middle, line = tall[reach : reach + width], out[plane, row]
        for tap, weight in enumerate(taps):
            source = planes[plane, min(max(row + tap - reach, 0), height - 1)]
            for i in range(width):
                middle[i] += weight * source[i]
        tall[:reach], tall[reach + width :] = middle[0], middle[-1]
        for tap, weight in enumerate(taps):
            source = tall[tap:]
            for i in range(width):
                line[i] += weight * source[i]
    return out
