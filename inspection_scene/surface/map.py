"""The surface map: the state of every element, as the surveys of the frames have left it."""

import numpy as np

from gnc_core.errors import InputError
from gnc_core.survey import CHANGE, Area
from inspection_scene.surface.elements import Elements
from inspection_scene.surface.space import SIDE, Space

_BETTER = 1.3
"""A frame must be this much more telling than the last, as each such frame is stored."""


class SurfaceMap:
    """Its arrays hold the elements, and after them the cells of space."""

    def __init__(self, elements: Elements, space: Space) -> None:
        self.elements, self.space = elements, space
        self.rows = np.zeros(len(elements) + SIDE**3, CHANGE)
        """The last change of each, with the evidence and pixel of its most telling frame."""
        self.shown_s = np.full(len(self.rows), np.nan)
        """The time of that frame."""

    @property
    def state(self) -> np.ndarray:
        """The `Area` of each element."""
        return self.rows["state"][: len(self.elements)]

    def checked(self, ids: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return which of some elements are clear or suspect."""
        state = self.state[ids]
        return (state == Area.CLEAR) | (state == Area.SUSPECT)

    def apply(self, t_s: float, changes: np.ndarray) -> bool:
        """Take in a frame's changes. Return whether it is now the most telling one of any."""
        ids, merged = changes["id"], changes.copy()
        if ids.max(initial=0) >= len(self.rows) or changes["state"].max(initial=0) > Area.SUSPECT:
            raise InputError(
                f"The survey at {t_s:g} s is not of this surface. Use the model, the limits and "
                "the version of Sunward that it was made with, or rescore its frames."
            )
        before = self.rows[ids]
        telling = (changes["state"] > Area.CLEAR) & (
            changes["evidence"] > _BETTER * before["evidence"]
        )
        for name in ("evidence", "u_px", "v_px"):
            merged[name][~telling] = before[name][~telling]
        self.rows[ids], self.shown_s[ids[telling]] = merged, t_s
        return bool(telling.any())

    def places_m(self, ids: np.ndarray) -> np.ndarray:
        """Return where some elements and cells are, in the target frame."""
        count = len(self.elements)
        on_surface_m = self.elements.r_target_m[ids.clip(max=count - 1)]
        in_space_m = self.space.centres_m((ids - count).clip(0))
        return np.where(ids[:, None] < count, on_surface_m, in_space_m)
