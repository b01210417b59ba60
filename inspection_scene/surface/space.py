"""Cells of the space around a target, in which something may be that its model lacks."""

from dataclasses import dataclass

import numpy as np

SIDE = 72
_REACH_RADII = 1.1


@dataclass(frozen=True)
class Space:
    """A cube of SIDE cells along each axis, about the target's centre."""

    target_radius_m: float

    @property
    def cell_m(self) -> float:
        """The edge of a cell."""
        return 2 * _REACH_RADII * self.target_radius_m / SIDE

    def centres_m(self, cells: np.ndarray) -> np.ndarray:
        """Return the middles of some cells, by their flat indices."""
        return self.cell_m * (
            np.column_stack(np.unravel_index(cells, (SIDE,) * 3)) + 0.5 - SIDE / 2
        )
