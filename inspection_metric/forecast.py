"""The nu to expect of an image metric, as a table over class and geometry."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from gnc_core.storage.compiled import compiled
from gnc_core.views import Views

BINS = (5, 5, 10, 6)
"""Of range, the view's cosine, the Sun's cosine, and the angle from a mirror's glint."""
_SMOOTHING_BINS = (0, 0.7, 0.7, 0.5, 0.5)
_PRIOR_ROWS = 2.0


@dataclass(frozen=True, eq=False)
class Forecast:
    """The mean nu in direct sunlight, times the share of the Sun that reaches the POI."""

    table: np.ndarray
    """Of shape (classes, *BINS)."""
    max_range_m: float

    @classmethod
    def fit(cls, views: Views, nu: np.ndarray, classes: int, max_range_m: float) -> "Forecast":
        """Average nu over neighbouring cells. A sparse cell leans on coarser averages."""
        shape, light = (classes, *BINS), views.sun_fraction * views.unshadowed
        cells = _cells(views, max_range_m)
        total, count = (
            np.bincount(cells, weights, int(np.prod(shape))).reshape(shape)
            for weights in (nu * (light > 0), light)
        )
        table = np.zeros(shape)
        for pooled in ((0, 1, 2, 4), (1, 2, 4)):  # By the Sun's angle, then by class as well.
            pooled_total, pooled_count = (a.sum(pooled, keepdims=True) for a in (total, count))
            table = (pooled_total + _PRIOR_ROWS * table) / (pooled_count + _PRIOR_ROWS)
        total, count = (gaussian_filter(a, _SMOOTHING_BINS) for a in (total, count))
        table = (total + _PRIOR_ROWS * table) / (count + _PRIOR_ROWS)
        return cls(table.clip(0, 1).round(3), max_range_m)

    def __call__(self, views: Views) -> np.ndarray:
        """Return the expected nu of each view."""
        sunlit = self.table.take(_cells(views, self.max_range_m))
        return sunlit * views.sun_fraction * views.unshadowed


def _cells(views: Views, max_range_m: float) -> np.ndarray:
    range_share = views.range_m / max_range_m
    return _index(views.class_id, range_share, views.normal, views.to_camera, views.to_sun)


@compiled()
def _index(
    class_id: np.ndarray,
    range_share: np.ndarray,
    normal: np.ndarray,
    to_camera: np.ndarray,
    to_sun: np.ndarray,
) -> np.ndarray:
    """Return each view's place in the flattened table."""
    cells = np.empty(len(class_id), np.int64)
    for i in range(len(cells)):
        cos_view = cos_sun = cos_phase = 0.0
        for k in range(3):
            cos_view += normal[i, k] * to_camera[i, k]
            cos_sun += normal[i, k] * to_sun[i, k]
            cos_phase += to_camera[i, k] * to_sun[i, k]
        cos_half = (cos_view + cos_sun) / np.sqrt(max(2 + 2 * cos_phase, 1e-12))
        from_glint = np.sqrt(max(2 - 2 * cos_half, 0.0))  # About the angle, in radians.
        cell = class_id[i]
        for axis, share in enumerate((range_share[i], cos_view, cos_sun, from_glint)):
            cell = cell * BINS[axis] + min(max(int(share * BINS[axis]), 0), BINS[axis] - 1)
        cells[i] = cell
    return cells
