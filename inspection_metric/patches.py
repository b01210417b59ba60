"""Squares of a fixed size in metres, cut from a frame around POIs."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from gnc_core.views import Views
from inspection_scene.lightable import MIN_COS_SUN
from inspection_scene.scene import Scene

PATCH_PX = 64


@dataclass(frozen=True, eq=False)
class PatchSet:
    """Rendered patches to learn from, with one row of each field for every patch."""

    patches: np.ndarray
    views: Views
    label: np.ndarray
    """The class that most of the 3x3 pixels at the POI show."""
    brightness: np.ndarray
    validation: np.ndarray
    """Whether the patch is from an orbit that is kept out of training."""

    @property
    def well_lit(self) -> np.ndarray:
        """Which patches a metric should accept."""
        return well_lit(self.views, self.brightness)


def well_lit(views: Views, brightness: np.ndarray) -> np.ndarray:
    """Return which POIs have the full Sun within 70 degrees, and are neither black nor clipped."""
    sunlit = views.unshadowed & (views.sun_fraction > 0.99) & (views.cos_sun >= MIN_COS_SUN)
    return sunlit & (brightness >= 0.05) & (brightness <= 0.98)


def cut_patches(scene: Scene, views: Views, image: np.ndarray, uv_px: np.ndarray) -> np.ndarray:
    """Return the square of `scene.patch_size_m` around each POI, as uint8 (N, 64, 64, 3)."""
    side_px = scene.patch_size_m * scene.camera.pinhole.focal_px / views.range_m
    return resample(np.ascontiguousarray(image), uv_px, side_px)


@njit(cache=True)
def resample(image: np.ndarray, uv_px: np.ndarray, side_px: np.ndarray) -> np.ndarray:
    """Return bilinear squares, averaged where they shrink. The frame is mirrored at its edges."""
    patches = np.empty((len(uv_px), PATCH_PX, PATCH_PX, 3), np.uint8)
    for n in range(len(uv_px)):
        taps = min(int(np.ceil(side_px[n] / PATCH_PX)), 8)
        offsets_px = ((np.arange(PATCH_PX * taps) + 0.5) / (PATCH_PX * taps) - 0.5) * side_px[n]
        left, across = _neighbours(uv_px[n, 0] + offsets_px, image.shape[1])
        top, down = _neighbours(uv_px[n, 1] + offsets_px, image.shape[0])
        first = top.min()
        rows = np.zeros((top.max() + 2 - first, PATCH_PX * 3), np.float32)
        for i in range(len(rows)):
            for j, u in enumerate(left):
                for c in range(3):
                    a, b = image[first + i, u, c], image[first + i, u + 1, c]
                    rows[i, j // taps * 3 + c] += (1 - across[j]) * a + across[j] * b
        total = np.zeros((PATCH_PX, PATCH_PX * 3), np.float32)
        for i, v in enumerate(top - first):
            row, above, below = total[i // taps], rows[v], rows[v + 1]
            for j in range(len(row)):
                row[j] += above[j] + down[i] * (below[j] - above[j])
        scaled = total * np.float32(1 / taps**2) + np.float32(0.5)
        patches[n] = scaled.astype(np.uint8).reshape(PATCH_PX, PATCH_PX, 3)
    return patches


@njit(cache=True)
def _neighbours(at_px: np.ndarray, size_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixel before each coordinate, and the weight of the one after it."""
    last = size_px - 1
    mirrored = last - np.abs(at_px % (2 * last) - last)
    before = np.minimum(mirrored.astype(np.int64), last - 1)
    return before, (mirrored - before).astype(np.float32)
