"""What a whole frame says about its camera: fine and coarse detail in a few telling tiles."""

import numpy as np

from gnc_core.storage.compiled import compiled
from inspection_scene.render.sensor import linear_from_srgb

EDGE_TILES, FLAT_TILES = 14, 6
_SIDE_PX = 16
_STENCILS = np.array([(1, 1), (2, 1), (4, 1), (2, 2), (4, 2), (2, 4), (2, 8)])
"""The order of each finite difference, and its step in pixels."""
_BINOMIALS = np.array(
    [[0, 0, 0, 0, 0], [1, -1, 0, 0, 0], [1, -2, 1, 0, 0], [0, 0, 0, 0, 0], [1, -4, 6, -4, 1]], float
)
_LINEAR = linear_from_srgb(np.arange(256))
TILE_FEATURES = 3 * len(_STENCILS) + 3
FLOOR = 1e-4
"""Added to a linear level before its logarithm: a third of the darkest 8-bit step."""


def describe_tiles(image: np.ndarray) -> np.ndarray:
    """Return float32 features of the tiles with the strongest edges, and of some flat ones.

    Edges show the blur. The flattest tile at each of a few levels shows the noise.
    """
    image = np.ascontiguousarray(image)
    level, edges, clipped = _survey(image)
    by_level = np.array_split(np.argsort(level, kind="stable"), min(FLAT_TILES, len(level)))
    flat = [group[np.argmin(edges[group] + 1e9 * clipped[group])] for group in by_level]
    strongest = np.argsort(-edges, kind="stable")
    chosen = np.r_[np.resize(strongest, EDGE_TILES), np.resize(flat, FLAT_TILES)]
    grey, colour, mean, used = _differences(image, chosen, _LINEAR, _STENCILS, _BINOMIALS)
    grey, colour, mean = (np.log(a + FLOOR / 3) for a in (grey, colour, mean[:, None]))
    columns = [grey - grey[:, 3:4], (colour - mean / 2 + 5) / 2, (grey - colour) / 2]
    return np.hstack(
        [*columns, mean / 3 + 1, (grey[:, 3:4] - mean) / 2, used[:, None]], dtype=np.float32
    )


@compiled()
def _survey(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each tile's sums of green, of squared unclipped steps in grey, and of clipping."""
    down, across = image.shape[0] // _SIDE_PX, image.shape[1] // _SIDE_PX
    level, edges, clipped = np.zeros((3, down * across))
    for v in range(down * _SIDE_PX - 2):
        for u in range(across * _SIDE_PX - 2):
            tile, top, du, dv = v // _SIDE_PX * across + u // _SIDE_PX, 0, 0, 0
            for c in range(3):
                here, right = int(np.int64(image[v, u, c])), int(np.int64(image[v, u + 2, c]))
                below = int(np.int64(image[v + 2, u, c]))
                top, du, dv = max(top, here, right, below), du + right - here, dv + below - here
            level[tile] += image[v, u, 1]
            if top == 255:
                clipped[tile] += 1
            else:
                edges[tile] += du * du + dv * dv
    return level, edges, clipped


@compiled(fastmath=True)
def _differences(
    image: np.ndarray,
    tiles: np.ndarray,
    linear: np.ndarray,
    stencils: np.ndarray,
    binomials: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return RMS differences in grey and off it, the mean level, and the share that is unclipped.

    Sensor noise is independent in R, G and B, and most detail is not. A stencil that touches a
    clipped pixel is left out, as clipping makes sharp corners in the softest picture.
    """
    height, width = image.shape[:2]
    grey, colour = np.zeros((len(tiles), len(stencils))), np.zeros((len(tiles), len(stencils)))
    mean, used = np.zeros(len(tiles)), np.zeros(len(tiles))
    for n, tile in enumerate(tiles):
        top, left = tile // (width // _SIDE_PX) * _SIDE_PX, tile % (width // _SIDE_PX) * _SIDE_PX
        for v in range(top, top + _SIDE_PX):
            for u in range(left, left + _SIDE_PX):
                for c in range(3):
                    mean[n] += linear[image[v, u, c]] / (3 * _SIDE_PX**2)
        for s in range(len(stencils)):
            order, step, count = stencils[s, 0], stencils[s, 1], 0
            for dv, du in ((0, step), (step, 0)):
                first_v, first_u = top - order // 2 * dv, left - order // 2 * du
                for v in range(max(first_v, 0), min(first_v + _SIDE_PX, height - order * dv)):
                    for u in range(max(first_u, 0), min(first_u + _SIDE_PX, width - order * du)):
                        r = g = b = 0.0
                        clipped = False
                        for k in range(order + 1):
                            y, x, weight = v + k * dv, u + k * du, binomials[order, k]
                            red, green, blue = image[y, x, 0], image[y, x, 1], image[y, x, 2]
                            clipped |= max(red, green, blue) == 255
                            r, g = r + weight * linear[red], g + weight * linear[green]
                            b += weight * linear[blue]
                        if not clipped:
                            count += 1
                            grey[n, s] += (r + g + b) ** 2 / 3
                            colour[n, s] += (r - 2 * g + b) ** 2 / 6
            scale = max(count, 1) * (binomials[order] ** 2).sum()
            grey[n, s], colour[n, s] = np.sqrt(grey[n, s] / scale), np.sqrt(colour[n, s] / scale)
            used[n] += count / (2 * _SIDE_PX**2 * len(stencils))
    return grey, colour, mean, used
