"""What the search for damage says of a POI."""

from enum import IntEnum

import numpy as np

PICTURE_PX = 32
CHECKED_FEATURES = 2.0
"""How far from a POI the surface is checked, in feature sizes."""
OTHER_GEOMETRY_RAD = np.radians(8)
"""Two looks count apart if the camera's and the Sun's turns, added in quadrature, exceed this."""


class Labelled(IntEnum):
    """A number in messages, and words in tables."""

    @property
    def label(self) -> str:
        """The words."""
        return self.name.lower().replace("_", " ")


class Verdict(Labelled):
    """Where a POI stands after a frame."""

    NOT_CHECKED = 0
    """The frame has no news of this POI, so any earlier verdict stands."""
    NOMINAL = 1
    NOT_SEEN_WELL_ENOUGH = 2
    NEEDS_SECOND_LOOK = 3
    SUSPECT = 4


FINDING = np.dtype(
    [
        ("verdict", "u1"),
        ("damage_score", "<f4"),
        ("place_px", "<f4", (2,)),
        ("window_px", "<f4", (4,)),
        ("expected", "u1", (PICTURE_PX * PICTURE_PX * 3,)),
    ]
)
"""The verdict; the evidence of damage since the last one, as a log likelihood ratio; its (u, v) in
the frame; the left, top, right and bottom edges of a window around the POI, from the frame's
corner; and that window as the model predicts it, in sRGB."""
