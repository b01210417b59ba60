"""Squares of a fixed size in metres, cut from a frame around POIs.

The resampling is compiled here, because `scipy.ndimage` takes 25 times as long.
"""

from dataclasses import dataclass

import numpy as np

from gnc_core.storage.compiled import compiled
from gnc_core.views import Views
from inspection_scene.pois.lightable import MIN_COS_SUN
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


@compiled()
def resample(image: np.ndarray, uv_px: np.ndarray, side_px: np.ndarray) -> np.ndarray:
    """Return bilinear squares, averaged where they shrink. The frame is mirrored at its edges."""
    patches = np.empty((len(uv_px), PATCH_PX, PATCH_PX * 3), np.uint8)
    lines, total = image.reshape(len(image), -1), np.empty(PATCH_PX * 3, np.float32)
    for n in range(len(uv_px)):
        taps = min(int(np.ceil(side_px[n] / PATCH_PX)), 8)
        offsets_px = ((np.arange(PATCH_PX * taps) + 0.5) / (PATCH_PX * taps) - 0.5) * side_px[n]
        left, across = _neighbours(uv_px[n, 0] + offsets_px, image.shape[1])
        top, down = _neighbours(uv_px[n, 1] + offsets_px, image.shape[0])
        first = top.min()
        rows = np.zeros((top.max() + 2 - first, PATCH_PX * 3), np.float32)
        source = np.uint64(3) * left.astype(np.uint64)  # Unsigned indices need no wrapping.
        target = (np.arange(len(left)) // taps * 3).astype(np.uint64)
        for i, row in enumerate(rows):
            line = lines[first + i]
            for j in range(len(left)):
                u, w, weight = source[j], target[j], across[j]
                for c in range(3):
                    a = np.float32(line[u + np.uint64(c)])
                    b = np.float32(line[u + np.uint64(c + 3)])
                    row[w + np.uint64(c)] += a + weight * (b - a)
        for i, out in enumerate(patches[n]):
            total[:] = 0
            for k in range(i * taps, (i + 1) * taps):
                above, below, weight = rows[top[k] - first], rows[top[k] + 1 - first], down[k]
                for j in range(len(total)):
                    total[j] += above[j] + weight * (below[j] - above[j])
            for j in range(len(total)):
                out[j] = np.int32(total[j] * np.float32(1 / taps**2) + np.float32(0.5))
    return patches.reshape(len(uv_px), PATCH_PX, PATCH_PX, 3)


@compiled()
def _neighbours(at_px: np.ndarray, size_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixel before each coordinate, and the weight of the one after it."""
    last = size_px - 1
    mirrored = last - np.abs(at_px % (2 * last) - last)
    before = np.minimum(mirrored.astype(np.int64), last - 1)
    return before, (mirrored - before).astype(np.float32)
