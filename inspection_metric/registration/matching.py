"""How well each small window of a render fits a picture, at each shift.

The light and the finish are unknown, so a window is no template. It is a few patterns, drawn from
the outline, the normals, the depth and the colours, and the picture may be any mixture of them:

    fit = -log(1 - R^2)

where R^2 is the share of the picture's variance there that the best mixture explains.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gnc_core.camera import Pinhole
from gnc_core.rotations import unit
from gnc_core.storage.compiled import compiled
from inspection_scene.render.view import Layers

SIDE = 8
_PATTERNS, _LEAST_SIZE, _LEAST_SHARE = 3, 0.5, 0.15
"""A window's first pattern must have this size, and any other this share of that."""
_DEPTH_WEIGHT, _COLOR_WEIGHT, _BLUR_PX = 12.0, 2.0, 0.7
"""Beside the outline and the normals, which weigh one. Depth is in bounding radii."""
_WINDOWS, _LEAST_STRIDE_PX, _LEAST_SHARPNESS = 500, 4, 2e-3
_FAINTEST, _BEST_SHARE, _FAR = 0.005, 0.97, 1e9
"""No contrast under the first is an edge, and no window may explain more than the second."""
_BOX = np.ones((SIDE, SIDE), np.uint8)
_PLAIN = unit(np.r_[[_BOX], np.indices(_BOX.shape) - (SIDE - 1) / 2].reshape(3, -1)).astype("f4")
"""A window's mean and its slopes, which any backdrop can have, as orthonormal rows."""


@dataclass(frozen=True, eq=False)
class Windows:
    """Squares of a render that hold some edge."""

    corner_px: np.ndarray
    """The left column and the top row of each."""
    r_view: np.ndarray
    """Where its edge is, in the canvas's axes and in bounding radii."""
    patterns: np.ndarray
    """Orthonormal or zero, of shape (N, patterns, SIDE * SIDE)."""

    def __len__(self) -> int:
        return len(self.corner_px)


def shapes(layers: Layers) -> list[np.ndarray]:
    """Return the planes that a picture of a render is about a mixture of, in any light."""
    distance, cover = layers.distance, layers.cover
    depth = distance - cover * np.float32(distance.sum() / (cover.sum() + 1e-9))
    color = np.sqrt(layers.color.mean(axis=0) * cover)
    return [cover, *layers.normal, _COLOR_WEIGHT * color, _DEPTH_WEIGHT * depth]


def find_windows(
    layers: Layers, mixed: list[np.ndarray], pinhole: Pinhole, covered: np.ndarray
) -> Windows:
    """Return windows of some planes, spread over the target where the picture covers it."""
    cover = layers.cover
    distance = np.where(cover > 0, layers.distance / np.maximum(cover, 1e-6), np.float32(_FAR))
    planes = np.atleast_3d(cv2.GaussianBlur(cv2.merge(mixed), (5, 5), _BLUR_PX))
    bends = np.atleast_3d(cv2.Laplacian(planes, -1))
    sharpness = np.einsum("ijk,ijk->ij", bends, bends)
    top, left = _sharpest(sharpness, covered)

    def cut(image: np.ndarray) -> np.ndarray:
        return sliding_window_view(image, (SIDE, SIDE), (0, 1))[top, left]

    squares = cut(planes).reshape(len(top), len(mixed), SIDE**2)
    squares -= squares @ _PLAIN.T @ _PLAIN
    energy, mixtures = np.linalg.eigh(squares @ squares.swapaxes(1, 2))
    sizes = np.sqrt(energy[:, -_PATTERNS:].clip(1e-12))
    patterns = mixtures[:, :, -_PATTERNS:].swapaxes(1, 2) @ squares
    patterns *= ((sizes > _LEAST_SHARE * sizes[:, -1:]) / sizes)[..., None]
    # An edge belongs to the nearer of the surfaces that meet there.
    nearest = cut(cv2.erode(distance, np.ones((5, 5))))
    weights = cut(sharpness) * (nearest < _FAR)
    weights /= weights.sum(axis=(1, 2), keepdims=True) + 1e-30
    corner_px, steps = np.c_[left, top], np.arange(SIDE)
    uv_px = corner_px + np.c_[weights.sum(axis=1) @ steps, weights.sum(axis=2) @ steps]
    r_view = pinhole.directions(uv_px) * np.sum(weights * nearest, axis=(1, 2))[:, None]
    kept = (sizes[:, -1] > _LEAST_SIZE) & (r_view[:, 2] > 0)
    return Windows(corner_px[kept], r_view[kept], patterns[kept].astype(np.float32))


def fits(windows: Windows, grey: np.ndarray, covered: np.ndarray, reach_px: int) -> np.ndarray:
    """Return each window's fit by row and column of shift. Off the picture it is the mean."""
    grey = cv2.GaussianBlur(grey, (5, 5), 0.5)
    noise = np.median(abs(cv2.Laplacian(grey, -1))[covered])
    grey = np.pad(grey, reach_px, "edge").astype(float)
    squares = cv2.boxFilter(grey**2, -1, _BOX.shape, anchor=(0, 0), normalize=False)
    variance = squares * (1 + _FAINTEST**2) + SIDE**2 * noise**2 + 1e-9
    for plain in _PLAIN.reshape(-1, SIDE, SIDE).astype(float):
        variance -= (
            cv2.sepFilter2D(grey, -1, plain[0] / plain[0, 0], plain[:, 0], anchor=(0, 0)) ** 2
        )
    scale = np.where(_whole(np.pad(covered, reach_px)), 1 / variance.clip(1e-9), -1)
    grey, side = grey.astype(np.float32), 2 * reach_px + 1
    return -np.log(
        1 - _BEST_SHARE * _explained(windows.corner_px, windows.patterns, grey, scale, side)
    )


def _whole(covered: np.ndarray) -> np.ndarray:
    """Return, by top left corner, the windows that are all covered."""
    return cv2.erode(covered.astype(np.uint8), _BOX, anchor=(0, 0), borderValue=[0])


def _sharpest(sharpness: np.ndarray, covered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the corners of the windows with the sharpest middles: one in each square of a grid."""
    inner = cv2.boxFilter(sharpness, -1, (SIDE - 4, SIDE - 4), anchor=(0, 0))
    strength = _whole(covered)[:-2, :-2] * inner[2:, 2:]
    stride = int(np.sqrt(np.count_nonzero(strength > _LEAST_SHARPNESS) / _WINDOWS))
    stride = max(stride, _LEAST_STRIDE_PX)
    blocks = sliding_window_view(strength, (stride, stride))[::stride, ::stride]
    blocks = blocks.reshape(*blocks.shape[:2], -1)
    row, column = np.nonzero(blocks.max(axis=2) > _LEAST_SHARPNESS)
    down, across = np.divmod(blocks[row, column].argmax(axis=1), stride)
    return row * stride + down, column * stride + across


@compiled(fastmath=True, nogil=True)
def _explained(
    corner: np.ndarray, patterns: np.ndarray, grey: np.ndarray, scale: np.ndarray, side: int
) -> np.ndarray:
    shares, dots = np.zeros((len(corner), side, side), np.float32), np.empty(side, np.float32)
    for n, (left, top) in enumerate(corner):
        total, count = 0.0, 0
        for v in range(side):
            line = shares[n, v]
            for pattern in patterns[n]:
                if not pattern.any():
                    continue
                dots[:] = 0
                for y in range(SIDE):
                    row = grey[top + v + y, left:]
                    for u in range(side):
                        dot = np.float32(0)
                        for x in range(SIDE):
                            dot += pattern[SIDE * y + x] * row[u + x]
                        dots[u] += dot
                for u in range(side):
                    line[u] += dots[u] ** 2 * scale[top + v, left + u]
            for u in range(side):
                if scale[top + v, left + u] > 0:
                    line[u] = min(line[u], 1)
                    total, count = total + line[u], count + 1
        for v, u in np.ndindex(side, side):
            if scale[top + v, left + u] < 0:
                shares[n, v, u] = total / max(count, 1)
    return shares
