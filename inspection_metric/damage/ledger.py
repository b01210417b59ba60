"""From the evidence of frames to the state of each element."""

import numpy as np

from gnc_core.findings import OTHER_GEOMETRY_RAD
from gnc_core.survey import Area

_LOOK = (-6.0, 7.0)
"""Errors of the model recur from look to look, so no one look counts for more than this."""
_CLEAN, _FIND = -1.0, 3.0
"""Bounds on one look's evidence."""
_CLEAR, _DOUBTFUL, _SUSPECT = -2.0, 3.0, 7.0
"""Bounds on the sum of the looks' evidence."""
_FAINT = 3.0
"""Faint damage shows in few looks, so evidence for it counts this many times against `clear`."""
_USUAL_COUNT = 50_000
"""Among more elements each is less likely to be damaged, and it takes more evidence to say so."""
_RECURRING = 1.5
"""A slight misfit of the model is in every look, so this much of each does not count for damage."""
_SHAPE = -2.5
"""Changes of shape are rare in training, so log odds above this speak for one."""
_ROW = np.dtype(
    [
        *[
            (name, "f4")
            for name in ("past", "damning", "slight", "weighed", "weight", "peak", "shape")
        ],
        *[(name, "i4") for name in ("first_frame", "peak_frame", "find_frame")],
        *[(name, "u2") for name in ("finds", "cleans")],
        ("reason", "u1"),
    ]
)


class Ledger:
    """Frames from like geometry make one look at an element, and the evidence of looks adds up.

    A look's evidence is the mean of its frames', in which the surer ones weigh more.
    """

    def __init__(self, count: int) -> None:
        self._rows = np.zeros(count, _ROW)
        self._rarity = max(np.log(count / _USUAL_COUNT), 0.0)
        self._geometry = np.zeros((1, 6))
        """The directions of the camera and the Sun in each frame. Frame 0 is unlike any."""

    def add(
        self,
        geometry: np.ndarray,
        ids: np.ndarray,
        evidence: np.ndarray,
        shape: np.ndarray,
        reason: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Take in a frame. Return the elements' states and scores, and which differ in shape."""
        frame, self._geometry = len(self._geometry), np.r_[self._geometry, geometry[None]]
        rows, evidence = self._rows[ids], evidence.clip(*_LOOK)
        fresh = differ(self._geometry, geometry)[rows["first_frame"]]
        rows[fresh] = self._with_look_closed(rows[fresh])
        rows["first_frame"][fresh] = frame
        rows["weighed"] += evidence * abs(evidence)
        rows["weight"] += abs(evidence)
        rows["peak_frame"][evidence > rows["peak"]] = frame
        rows["peak"] = np.maximum(rows["peak"], evidence)
        rows["shape"] += np.tanh((shape - _SHAPE) / 2) * evidence.clip(0)
        rows["reason"] = np.maximum(rows["reason"], reason)
        self._rows[ids], rows = rows, self._with_look_closed(rows.copy())
        return _state(rows, self._rarity), rows["past"], rows["shape"] > 0

    def _with_look_closed(self, rows: np.ndarray) -> np.ndarray:
        """A look is no new find if it was surest in the geometry of the last one."""
        look = rows["weighed"] / (rows["weight"] + 1e-6)
        found = np.flatnonzero(look >= _FIND)
        peak_frame, last = rows["peak_frame"][found], rows["find_frame"][found]
        new = differ(self._geometry[peak_frame], self._geometry[last])
        rows["finds"][found[new]] += 1
        rows["find_frame"][found[new]] = peak_frame[new]
        rows["past"] += look
        rows["damning"] += look.clip(0)
        rows["slight"] += look.clip(0, _RECURRING)
        rows["cleans"] += look <= _CLEAN
        rows["weighed"] = rows["weight"] = rows["peak"] = 0
        return rows


def differ(geometry: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return whether the camera and the Sun have moved enough between frames for another look."""
    return np.sum(geometry * other, axis=-1) - 1 < np.cos(OTHER_GEOMETRY_RAD)


def _state(rows: np.ndarray, rarity: float) -> np.ndarray:
    """Return the `Area` of elements whose looks are closed.

    Poor looks, however many, do not clear an element. One find, however strong, does not make it
    suspect: a shadow or a glint moves as the view and the light change, and damage stays.
    """
    finds, sure = rows["finds"], rows["past"] - rows["slight"]
    cautious = rows["past"] + (_FAINT - 1) * rows["damning"]
    return np.select(
        [
            (sure >= _SUSPECT + rarity) & (finds >= 2),
            (sure >= _DOUBTFUL + rarity / 2) & (finds >= 1),
            (cautious <= _CLEAR) & (rows["cleans"] > finds) & (finds < 2),
        ],
        [Area.SUSPECT, Area.NEEDS_SECOND_LOOK, Area.CLEAR],
        rows["reason"],
    )
