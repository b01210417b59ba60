"""The grid of times on which a mission steps."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

_Time = TypeVar("_Time", float, np.ndarray)


@dataclass(frozen=True)
class Clock:
    """Times are multiples of the control step, each exactly a count of nanoseconds over 1e9.

    So they pass unchanged through a ROS stamp, and can be compared with `==`.
    """

    step_s: float
    idle_step_s: float
    """The longest step, taken while the chaser neither thrusts nor turns."""
    reaction_s: float = 0.0
    """How far ahead a new slew or transfer starts, so that its plan arrives in time."""

    def nearest(self, t_s: _Time) -> _Time:
        """Return the closest time on the grid."""
        return (t_s / self.step_s + 0.5) // 1 * round(self.step_s * 1e9) / 1e9

    def ceil(self, t_s: _Time) -> _Time:
        """Return the first time on the grid that is not before t_s."""
        return self.nearest(t_s + 0.499999 * self.step_s)

    def floor(self, t_s: _Time) -> _Time:
        """Return the last time on the grid that is not after t_s."""
        return self.nearest(t_s - 0.499999 * self.step_s)
