"""A cautious count of the delta-v that is left, for keeping to a budget."""

from typing import Any

import numpy as np

from gnc_core.messages import Path
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_planning.safety.settings import SafetySettings

_WORST_AXES = 3**0.5
"""A burn between the body's axes uses this much more than its length."""
_BURN_TRIM, _DISTURBANCE_TRIM = 1.03, 1.5
"""Allowances for feedback."""
_LEAVING = {True: 0.3, False: 0.6}
"""The burn that is held back for leaving, in n B, by whether the path is passively safe."""


class FuelGauge:
    """Counts burns by their length, in the worst attitude, and the cancelling of disturbances."""

    def __init__(self, safety: SafetySettings, motion: RelativeMotion) -> None:
        budget_mps = safety.delta_v_budget_mps
        self._left_mps = np.inf if budget_mps is None else budget_mps / _WORST_AXES
        push_mps2 = np.linalg.norm(motion.disturbance_hill_mps2.values, axis=1).mean()
        self._holding_mps2 = _DISTURBANCE_TRIM * float(push_mps2) + 1e-12
        self._t_s = 0.0
        assert safety.berth_m and safety.velocity_error_mps is not None
        speed_mps = _LEAVING[safety.passively_safe] * motion.mean_motion_radps * safety.berth_m
        speed_mps += 4 * safety.velocity_error_mps  # The burn must outdo it.
        self._reserve_mps = (speed_mps + self._holding_mps2 * motion.period_s / 2) * (
            safety.clear_orbits > 0
        )
        self.least_budget_mps = self._reserve_mps * _WORST_AXES
        """What is held back for leaving."""

    def fly(self, path: Path, t_s: float) -> None:
        """Count the path that was flown since the last call."""
        self._left_mps -= _BURN_TRIM * path.burned_mps(self._t_s, t_s)
        self._left_mps -= self._holding_mps2 * (t_s - self._t_s)
        self._t_s = t_s

    def for_burns_mps(self, until_s: float) -> float:
        """Return the length of the burns that can be paid for while flying until then."""
        return max(self._spare_mps(until_s) - self._reserve_mps, 0) / _BURN_TRIM

    def for_leaving_mps(self, until_s: np.ndarray) -> np.ndarray:
        """Return the same, with what is held back for leaving."""
        return self._spare_mps(until_s) / _BURN_TRIM

    def empty_s(self, path: Path) -> float:
        """Return when only the fuel for leaving is left, with all of a path's burns paid for."""
        owed_mps = _BURN_TRIM * path.burned_mps(self._t_s, path.t_s[-1]) + self._reserve_mps
        return self._t_s + (self._left_mps - owed_mps) / self._holding_mps2

    def _spare_mps(self, until_s: Any) -> Any:
        return self._left_mps - self._holding_mps2 * (until_s - self._t_s)
