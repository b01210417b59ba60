"""The judge: would a standard mark at a POI be resolved in this frame? Flight code never asks."""

import numpy as np

from gnc_core.camera import CameraSettings
from gnc_core.messages import State
from gnc_core.storage.compiled import compiled
from inspection_scene.render.sensor import blur_taps, noise_variance
from inspection_scene.scene import Scene
from inspection_scene.surface.mark import BARS, Marks, place_marks, sample
from orbit_sim.imager import Imager

CONTRAST = 0.3
"""A bar reflects this much less than the surface that it is painted on."""
MIN_CNR = 5.0
_CYCLES_PER_BAR = (np.arange(160) + 0.5) / 16
_SPECTRUM = np.sinc(_CYCLES_PER_BAR) * np.cos(2 * np.pi * np.outer(BARS, _CYCLES_PER_BAR)).sum(0)
_SYNTHESIS = np.cos(2 * np.pi * np.outer(_CYCLES_PER_BAR, [*BARS, 1.0])) * 2 / 16
"""From the mark's spectrum to its value on the centre lines of the three bars and of a gap."""


class Judge:
    """Grades the frames of one camera against the true target."""

    def __init__(self, true_scene: Scene, imager: Imager) -> None:
        self._scene, self._imager = true_scene, imager

    def cnr(self, state: State, poi_id: np.ndarray) -> np.ndarray:
        """Return the marks' contrast-to-noise ratios in the frame that is taken in a true state."""
        marks = place_marks(self._scene, poi_id, *self._imager.pose(state))
        return contrast_to_noise(marks, self._imager.radiance(state), self._imager.settings)

    def legible(self, state: State, poi_id: np.ndarray) -> np.ndarray:
        """Return the verdict on any POIs, in view or not, in the frame taken in a true state."""
        return self.cnr(state, poi_id) >= MIN_CNR


def contrast_to_noise(marks: Marks, radiance: np.ndarray, camera: CameraSettings) -> np.ndarray:
    """Return the ratio for each mark's weakest bar, from the frame before it is developed.

        CNR = mean along the bar of sqrt(sum over R, G, B of ((gap - bar) / sigma)^2)

    gap and bar are the clipped levels of the pixels on their centre lines, and sigma is one pixel's
    shot, read and rounding noise. A bar narrower than a pixel is aliased, and scores zero.
    """
    taps, gain = blur_taps(camera.blur_px), 2.0**camera.exposure_ev
    paint = gain * CONTRAST * sample(radiance, marks.uv_px)
    pixels = np.rint(marks.uv_px.clip(-1e6, 1e6)).astype(np.int64).reshape(-1, 2)
    unmarked = gain * _blurred_at(radiance, pixels, taps).reshape(paint.shape)
    cover = _cover(marks, taps)[..., None, None]
    bar = (unmarked - paint * cover[:, :3]).clip(0, 1)
    gap = (unmarked - paint * cover[:, 3:]).clip(0, 1)
    variance = noise_variance((bar + gap) / 2, camera)
    ratio = np.sqrt(((gap - bar).clip(0) ** 2 / variance).sum(axis=-1))
    return (ratio * marks.seen).mean(axis=2).min(axis=1) * (marks.bar_px >= 1)


@compiled()
def _blurred_at(radiance: np.ndarray, pixels: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Return the blurred radiance at some pixels (u, v), with the frame's edges repeated."""
    blurred, reach = np.zeros((len(pixels), 3)), len(taps) // 2
    for n in range(len(pixels)):
        for i in range(len(taps)):
            v = min(max(pixels[n, 1] + i - reach, 0), radiance.shape[0] - 1)
            for j in range(len(taps)):
                u = min(max(pixels[n, 0] + j - reach, 0), radiance.shape[1] - 1)
                for c in range(3):
                    blurred[n, c] += taps[i] * taps[j] * radiance[v, u, c]
    return blurred


def _cover(marks: Marks, taps: np.ndarray) -> np.ndarray:
    """Return the share of paint in the pixel nearest to each bar's centre line, and to a gap's.

    Each axis passes sinc(f) for the pixel's area, sinc(f) again for where the line falls within
    the pixel, and the blur's own response.
    """
    cycles_per_px = np.abs(marks.across / marks.bar_px.clip(1)[:, None])[..., None]
    cycles_per_px = cycles_per_px * _CYCLES_PER_BAR
    grid = np.linspace(0, 1, 513)
    response = np.cos(2 * np.pi * np.outer(grid, np.arange(len(taps)) - len(taps) // 2)) @ taps
    passed = np.sinc(cycles_per_px) ** 2 * np.interp(cycles_per_px % 1, grid, response)
    return (passed.prod(axis=1) * _SPECTRUM) @ _SYNTHESIS
