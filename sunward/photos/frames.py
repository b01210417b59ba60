"""Where one frame of a bag is in another, at any time."""

from collections import defaultdict
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.errors import InputError
from sunward.photos.album import unit_quaternion

STATIC = -1
_LONGEST_GAP_NS, _SLACK_NS = 2 * 10**9, 5 * 10**7


class Frames:
    """A tree of transforms. Add them all before asking."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._adopted: set[str] = set()
        """Those that have had more than one parent."""
        self._rows: dict[str, dict[int, np.ndarray]] = defaultdict(dict)

    def add(self, parent: str, child: str, stamp_ns: int, row: np.ndarray) -> None:
        """Take in a child's place and quaternion in its parent, at a time or `STATIC`."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        if self._parents.setdefault(child, parent) != parent:
            self._adopted.add(child)
        self._rows[child][stamp_ns] = row

    def drop(self, child: str) -> None:
        """Take a frame from its parent."""
        self._parents.pop(child := child.lstrip("/"), None)
        self._rows.pop(child, None)
        self._adopted.discard(child)

    def chain(self, frame: str) -> list[str]:
        """Return a frame and those above it, up to the root."""
        chain = [frame.lstrip("/")]
        while chain[-1] in self._parents and self._parents[chain[-1]] not in chain:
            chain.append(self._parents[chain[-1]])
        return chain

    def moves(self, *frames: str) -> bool:
        """Return whether any transform between some frames and their roots is not static."""
        return any(STATIC not in self._rows[each] for f in frames for each in self.chain(f)[:-1])

    def matrix(self, to: str, of: str, stamp_ns: int) -> np.ndarray:
        """Return the 4x4 transform between two frames of one tree."""
        ours, theirs = self.chain(of), self.chain(to)
        matrices = np.eye(4), np.eye(4)
        for matrix, chain, other in zip(matrices, (ours, theirs), (theirs, ours), strict=True):
            for child in (frame for frame in chain if frame not in other):
                matrix[:] = self._in_parent(child, stamp_ns) @ matrix
        return np.linalg.solve(matrices[1], matrices[0])

    @cached_property
    def _stamps_ns(self) -> dict[str, np.ndarray]:
        return {child: np.array(sorted(rows)) for child, rows in self._rows.items()}

    def _in_parent(self, child: str, stamp_ns: int) -> np.ndarray:
        if child in self._adopted:
            raise InputError(f"the bag gives the frame '{child}' more than one parent")
        stamps = self._stamps_ns[child]
        later = min(int(stamps.searchsorted(stamp_ns)), len(stamps) - 1)
        before, after = stamps[[0, 0] if stamps[0] == STATIC else [max(later - 1, 0), later]]
        between = before <= stamp_ns <= after and after - before <= _LONGEST_GAP_NS
        if not between:
            before = after = min(before, after, key=lambda each: abs(each - stamp_ns))
            if before != STATIC and abs(before - stamp_ns) > _SLACK_NS:
                raise InputError(f"the bag has no pose of '{child}' near its time")
        first, last, matrix = self._rows[child][before], self._rows[child][after], np.eye(4)
        if not np.isfinite([first, last]).all():
            raise InputError(f"the bag's pose of '{child}' at its time is not a number")
        share = (stamp_ns - before) / (after - before) if after > before else 0.0
        start, end = (Rotation.from_quat(unit_quaternion(row[3:])) for row in (first, last))
        turn = start * Rotation.from_rotvec(share * (start.inv() * end).as_rotvec())
        matrix[:3, :3], matrix[:3, 3] = turn.as_matrix(), first[:3] + share * (last - first)[:3]
        return matrix
