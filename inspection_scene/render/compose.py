"""Smooth the noise out of the bounced light, and lay the target over its backdrop."""

import numpy as np

from gnc_core.storage.compiled import compiled
from inspection_scene.render.bands import in_bands
from inspection_scene.render.view import Layers

_RADIUS_PX = 5.0
"""The filter's reach with one bounced path a pixel. From 125 paths on, it does nothing."""
_MAX_SLOPE = 5.0
"""A surface recedes by at most this many pixel widths a pixel. A larger step is an edge."""
_GLOSS = 0.04
"""What a black surface still reflects."""


def compose(frame: np.ndarray, layers: Layers, bounced_samples: int, focal_px: float) -> np.ndarray:
    """Draw the layers over a backdrop of shape (H, W, 3), in place.

        bounced'(p) = color(p) sum_q w(p, q) bounced(q) / sum_q w(p, q) color(q)

    The weights w keep to one smooth surface, and the ratio keeps textures sharp.
    Sunlight, with its shadows and glints, is not filtered.

    Return about how many paths each pixel's bounced light rests on. On thin parts they are few.
    """
    radius_px, paths = _RADIUS_PX / bounced_samples ** (1 / 3), np.zeros_like(layers.cover)

    def draw(rows: slice, own: slice) -> None:
        band = layers[rows]
        if not band.cover.any():
            return
        color = band.color + _GLOSS * band.cover
        sums = np.concatenate([band.bounced, color])
        length = np.sqrt(np.einsum("chw,chw->hw", band.normal, band.normal))
        guide = np.concatenate([band.normal, band.distance[None]])
        guide[:3] /= length + 1e-9
        guide[3] /= band.cover + 1e-9
        for down, across in ((0, 1), (1, 0)):
            sums = _smooth(sums, guide, down, across, radius_px, _MAX_SLOPE / focal_px)
        band, color, sums = band[own], color[:, own], sums[:, own]
        _overlay(frame[rows][own], band.sunlight, color, sums, band.cover)
        paths[rows][own] = bounced_samples * band.cover * sums[4] / (color[1] + 1e-9)

    in_bands(draw, frame.shape, int(radius_px))
    return paths


@compiled(fastmath=True, error_model="numpy", nogil=True)
def _smooth(
    planes: np.ndarray, guide: np.ndarray, down: int, across: int, radius_px: float, slope: float
) -> np.ndarray:
    """Return weighted sums along one axis. Inner loops run along rows, so that they vectorise."""
    count, height, width = planes.shape
    sums = planes.copy()
    weight = np.empty(width, np.float32)
    zero, one = np.float32(0), np.float32(1)
    for row in range(height):
        for step in range(1, int(np.ceil(radius_px))):
            other, shift = row + step * down, step * across
            if other >= height:
                break
            tent, reach = np.float32(1 - step / radius_px), np.float32(slope * step / 2)
            x, y, z, d = guide[0, row], guide[1, row], guide[2, row], guide[3, row]
            x2, y2 = guide[0, other, shift:], guide[1, other, shift:]
            z2, d2 = guide[2, other, shift:], guide[3, other, shift:]
            for i in range(width - shift):
                cos = x[i] * x2[i] + y[i] * y2[i] + z[i] * z2[i]
                gap = (d[i] - d2[i]) / (reach * (d[i] + d2[i]) + np.float32(1e-9))
                weight[i] = tent * (cos * cos) * (cos * cos) * max(one - gap * gap, zero)
            for plane in range(count):
                _add_product(
                    sums[plane, row, : width - shift], weight, planes[plane, other, shift:]
                )
                _add_product(sums[plane, other, shift:], weight, planes[plane, row])
    return sums


@compiled(inline="always", fastmath=True)
def _add_product(total: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += a[i] * b[i]


@compiled(fastmath=True, error_model="numpy", nogil=True)
def _overlay(
    frame: np.ndarray, sunlight: np.ndarray, color: np.ndarray, sums: np.ndarray, cover: np.ndarray
) -> None:
    for row in range(frame.shape[0]):
        for i in range(frame.shape[1]):
            if cover[row, i] > 0:
                for c in range(3):
                    bounced = color[c, row, i] * max(sums[c, row, i], 0) / sums[3 + c, row, i]
                    behind = frame[row, i, c] * max(1 - cover[row, i], 0)
                    frame[row, i, c] = behind + sunlight[c, row, i] + bounced
