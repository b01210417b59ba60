"""What inspection says of the target's surface after a frame."""

from dataclasses import dataclass

import numpy as np

from gnc_core.findings import Labelled


class Area(Labelled):
    """The state of an element. Until it is checked, it keeps the highest of the reasons why not."""

    NOT_IN_VIEW = 0
    TOO_DARK = 1
    TOO_BRIGHT = 2
    TOO_SMALL = 3
    """A feature spanned too few pixels or less than the blur, or the frame was out of focus."""
    INCONCLUSIVE = 4
    """It was lit and resolved, but damage of the feature size might not have shown."""
    CLEAR = 5
    NEEDS_SECOND_LOOK = 6
    SUSPECT = 7
    NOT_LIT_IN_TIME = 8
    NEVER_LIT = 9
    """Only the run's record has these last two. They stand in for the reasons."""


CHANGE = np.dtype(
    [
        ("id", "<u4"),
        ("state", "u1"),
        ("shape", "u1"),
        ("score", "<f4"),
        ("evidence", "<f4"),
        ("u_px", "<f4"),
        ("v_px", "<f4"),
    ]
)
"""An element or a cell of space; its `Area`; whether it differs in shape; the evidence of damage in
all of its looks, and in this frame; and its place in this frame."""


@dataclass(frozen=True, eq=False)
class Survey:
    """The changes that a frame makes to the surface map."""

    changes: np.ndarray
    """A `CHANGE` for each new state, and for each finding's element that this frame shows."""
    expected: np.ndarray
    """The frame as the model predicts it, in uint8 sRGB, if it is the most telling one of part
    of a finding; else empty. A fine camera's is smaller than its frames."""
