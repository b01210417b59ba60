"""A grid of directions over the whole sphere, unfolded from an octahedron onto a square."""

import numpy as np

from gnc_core.rotations import unit
from gnc_core.storage.compiled import compiled

SIDE = 64
"""Cells along each edge of the square; a cell is about 3 degrees across."""


@compiled()
def cell_of(x: float, y: float, z: float) -> int:
    """Return the index of the cell that holds a direction, which need not be a unit vector."""
    scale = 1 / (abs(x) + abs(y) + abs(z))
    u, v = x * scale, y * scale
    if z < 0:
        u, v = np.copysign(1 - abs(v), u), np.copysign(1 - abs(u), v)
    return min(int((u + 1) * SIDE / 2), SIDE - 1) * SIDE + min(int((v + 1) * SIDE / 2), SIDE - 1)


def _centres() -> np.ndarray:

    uv = (np.indices((SIDE, SIDE)).reshape(2, -1).T + 0.5) * 2 / SIDE - 1
    z = 1 - np.abs(uv).sum(axis=1, keepdims=True)
    return unit(np.c_[np.where(z < 0, np.copysign(1 - np.abs(uv[:, ::-1]), uv), uv), z])


CELLS = _centres()
"""The unit vector at the centre of each cell, shape (SIDE * SIDE, 3)."""
