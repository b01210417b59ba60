"""A cautious count of the delta-v that is left, for keeping to a budget."""

import numpy as np

from gnc_core.messages import Path
from gnc_core.relative_motion import RelativeMotion

_WORST_AXES = 3**0.5
"""A burn between the body's axes uses this much more than its length."""
_BURN_TRIM, _DISTURBANCE_TRIM = 1.03, 1.5
"""Allowances for feedback."""


class FuelGauge:
    """Counts burns by their length, in the worst attitude, and the cancelling of disturbances."""

    def __init__(self, budget_mps: float | None, motion: RelativeMotion) -> None:
        self._left_mps = np.inf if budget_mps is None else budget_mps / _WORST_AXES
        push_mps2 = np.linalg.norm(motion.disturbance_hill_mps2.values, axis=1).mean()
        self._holding_mps2 = _DISTURBANCE_TRIM * float(push_mps2) + 1e-12
        self._t_s = 0.0

    def fly(self, path: Path, t_s: float) -> None:
        """Count the path that was flown since the last call."""
        self._left_mps -= _BURN_TRIM * path.burned_mps(self._t_s, t_s)
        self._left_mps -= self._holding_mps2 * (t_s - self._t_s)
        self._t_s = t_s

    def for_burns_mps(self, until_s: float) -> float:
        """Return the length of the burns that can be paid for while still flying until then."""
        return max(self._left_mps - self._holding_mps2 * (until_s - self._t_s), 0) / _BURN_TRIM

    def empty_s(self, path: Path) -> float:
        """Return when the budget runs out, with all of this path's burns paid for."""
        burns_mps = _BURN_TRIM * path.burned_mps(self._t_s, path.t_s[-1])
        return self._t_s + (self._left_mps - burns_mps) / self._holding_mps2
