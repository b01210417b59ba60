"""How much brighter each material is than its model, over all of the frames so far."""

import numpy as np

from gnc_core.storage.compiled import compiled
from inspection_metric.damage.expected import Prediction

_STEP, _BINS = 0.01, 801
"""Of the histograms, in the natural log of seen over predicted. The middle bin is zero."""
_DIMMEST, _BRIGHTEST, _MOST_SPREAD = 0.002, 0.97, 0.2
_PIXELS_PER_FRAME, _PRIOR_PIXELS = 300.0, 10.0
"""No frame counts for more than the first, and the model itself counts for the second."""
_SLACK = 0.05


class Gains:
    """Medians, bounded by the albedo's error about a common exposure.

    One frame may be filled by one piece of damage, so none of it is fitted to a frame alone.
    """

    def __init__(self, materials: int, albedo_error: float) -> None:
        self._counts = np.zeros((materials + 1, _BINS))
        self._bounds = np.log([1 - albedo_error, 1 + albedo_error]) + np.array([-_SLACK, _SLACK])

    def update(self, seen: np.ndarray, prediction: Prediction, exposure: float) -> np.ndarray:
        """Take in a frame's planes, and return the gain of each value of `Layers.material`."""
        layers, counts = prediction.layers, np.zeros_like(self._counts)
        planes = layers.material, layers.cover, layers.sunlight, layers.sunlight_squared
        _count(counts, seen, prediction.target, *planes, exposure)
        pixels = counts.sum(axis=1, keepdims=True)
        self._counts += counts * _PIXELS_PER_FRAME / np.maximum(pixels, _PIXELS_PER_FRAME)
        common = float(_median(self._counts.sum(axis=0)))
        common -= np.clip(common, *self._bounds) if abs(common) < 2 * self._bounds[1] else 0
        known = self._counts.copy()
        known[:, round(common / _STEP) + _BINS // 2] += _PRIOR_PIXELS
        own = np.clip(_median(known) - common, *self._bounds)
        return np.exp(common + np.r_[0, own[1:]]).astype(np.float32)


def _median(counts: np.ndarray) -> np.ndarray:
    so_far = counts.cumsum(axis=-1)
    below = np.sum(so_far < so_far[..., -1:] / 2, axis=-1)
    return np.where(so_far[..., -1] > 0, _STEP * (below - _BINS // 2), 0)


@compiled(fastmath=True)
def _count(
    counts: np.ndarray,
    seen: np.ndarray,
    target: np.ndarray,
    material: np.ndarray,
    cover: np.ndarray,
    sunlight: np.ndarray,
    squared: np.ndarray,
    exposure: float,
) -> None:
    """Add the pixels that are plain, well exposed and in the midst of one material."""
    for v in range(1, seen.shape[1] - 1):
        for u in range(1 + v % 2, seen.shape[2] - 1, 2):
            m = material[v, u]
            if cover[v, u] < 1 or m != material[v - 1, u] or m != material[v + 1, u]:
                continue
            if m != material[v, u - 1] or m != material[v, u + 1]:
                continue
            got = (seen[0, v, u] + seen[1, v, u] + seen[2, v, u]) / 3
            model = (target[0, v, u] + target[1, v, u] + target[2, v, u]) / 3
            direct = (sunlight[0, v, u] + sunlight[1, v, u] + sunlight[2, v, u]) / 3
            plain = squared[v, u] - direct**2 <= (_MOST_SPREAD * model) ** 2
            top = max(seen[0, v, u], seen[1, v, u], seen[2, v, u])
            if plain and min(got, exposure * model) > _DIMMEST and top < _BRIGHTEST:
                step = np.log(got / (exposure * model)) / _STEP + _BINS / 2
                counts[round(m), min(max(int(step), 0), _BINS - 1)] += 1
