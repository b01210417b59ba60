"""Square patterns that tile, from which the textures are painted."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

SIZE_PX = 384
U, V = np.meshgrid(*2 * [(np.arange(SIZE_PX) + 0.5) / SIZE_PX])
"""Each pixel's place across and down the tile, from 0 to 1."""
_FROM_CORNER = (U + 0.5) % 1 - 0.5 + 1j * ((V + 0.5) % 1 - 0.5)
RADIUS, TURN = abs(_FROM_CORNER), np.angle(_FROM_CORNER) / (2 * np.pi)
"""Polar coordinates about the tile's corner, where the centre of a disc falls."""


def gap(coordinate: np.ndarray, count: int) -> np.ndarray:
    """The distance, in tiles, to the nearest of count evenly spaced lines."""
    return abs((coordinate * count + 0.5) % 1 - 0.5) / count


def within(distance: np.ndarray, limit: float) -> np.ndarray:
    """An antialiased mask of where a distance is under the limit."""
    return np.clip((limit - distance) * SIZE_PX + 0.5, 0, 1)


def lines(coordinate: np.ndarray, count: int, width: float) -> np.ndarray:
    """A mask of count evenly spaced lines."""
    return within(gap(coordinate, count), width / 2)


def dots(across: int, down: int, radius: float, shift: float = 0.0) -> np.ndarray:
    """A mask of discs on a lattice, moved along the diagonal by shift."""
    return within(np.hypot(gap(U - shift, across), gap(V - shift, down)), radius)


def tiles(rng: np.random.Generator, across: int, down: int) -> np.ndarray:
    """A value from -1 to 1 for each rectangle of a lattice."""
    return rng.uniform(-1, 1, (down, across))[(V * down).astype(int), (U * across).astype(int)]


def noise(rng: np.random.Generator, blur_px: float | tuple[float, float]) -> np.ndarray:
    """Smooth noise of unit variance."""
    field = gaussian_filter(rng.normal(size=U.shape), blur_px, mode="wrap")
    return (field - field.mean()) / field.std()


def facets(rng: np.random.Generator, count: int) -> np.ndarray:
    """A value from -1 to 1 for each of count random shards."""
    _, nearest = KDTree(rng.random((count, 2)), boxsize=1).query(np.dstack([U, V]))
    return rng.uniform(-1, 1, count)[nearest]
