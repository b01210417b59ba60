"""The navigation filter component: sensor readings in, the estimate out."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from gnc_core.chaser import ChaserSettings
from gnc_core.messages import Fix, Readings, State
from gnc_core.rotations import inverse, multiply
from gnc_navigation.kalman import Belief, Kalman
from gnc_navigation.settings import NavigationSettings

_MOST_REJECTIONS = 8
"""After this many in a row from one sensor, the filter doubts itself as it did at the start."""


@dataclass
class _Past:
    """One step: the belief after it, and what it takes to do it again."""

    belief: Belief
    turn: np.ndarray
    dv_mps: np.ndarray
    star: np.ndarray | None


class FilterNavigation:
    """Takes a late fix in at the step when it was made, and redoes the steps since."""

    def __init__(
        self, settings: NavigationSettings, chaser: ChaserSettings, kalman: Kalman, first: State
    ) -> None:
        assert settings.interval_s
        self._chaser, self._kalman = chaser, kalman
        self._memory_s = settings.fix_latency_s + 4 * settings.interval_s
        self._belief, self._fix_s = kalman.first(first), first.t_s
        self._past: deque[_Past] = deque()
        self._q_gyro = np.zeros(4)
        self.rejected = {"fix": 0, "star": 0}
        """How many readings of each sensor were outliers."""
        self._in_a_row = dict(self.rejected)

    def step(self, readings: Readings, force_n: np.ndarray) -> State:
        """Return the estimate, given the force that was commanded at the step before."""
        kalman, t_s, star = self._kalman, readings.t_s, readings.q_eci_chaser_xyzw
        turn, dv_mps = multiply(inverse(self._q_gyro), readings.q_gyro_xyzw), np.zeros(3)
        if (dt_s := t_s - self._belief.t_s) > 0:
            dv_mps = self._chaser.deliverable_n(force_n, dt_s) * dt_s / self._chaser.mass_kg
            self._belief = kalman.predict(self._belief, t_s, turn, dv_mps)
        self._q_gyro, lost = readings.q_gyro_xyzw, False
        if star is not None:
            updated = kalman.with_star(self._belief, star)
            self._belief, lost = updated or self._belief, self._count("star", updated)
        self._past.append(_Past(self._belief, turn, dv_mps, star))
        if readings.fix is not None:
            lost |= self._take(readings.fix)
        if lost:
            self._belief = replace(self._belief, P=self._belief.P + kalman.doubt(t_s))
            self._past = deque([_Past(self._belief, turn, dv_mps, None)])
        while self._past[0].belief.t_s < t_s - self._memory_s:
            self._past.popleft()
        return kalman.state(self._belief, readings.omega_radps, self._fix_s)

    def _take(self, fix: Fix) -> bool:
        """Use a fix, unless it is older than memory. Return whether too many were rejected."""
        kalman = self._kalman
        steps = [past for past in self._past if past.belief.t_s >= fix.t_s]
        if not steps or steps[0].belief.t_s != fix.t_s:
            return False
        if belief := kalman.with_fix(steps[0].belief, fix):
            steps[0].belief = belief
            for past in steps[1:]:
                belief = kalman.predict(belief, past.belief.t_s, past.turn, past.dv_mps)
                if past.star is not None:
                    belief = kalman.with_star(belief, past.star) or belief
                past.belief = belief
            self._belief, self._fix_s = belief, fix.t_s
        return self._count("fix", belief)

    def _count(self, sensor: str, updated: Belief | None) -> bool:
        self.rejected[sensor] += updated is None
        self._in_a_row[sensor] = 0 if updated else self._in_a_row[sensor] + 1
        return self._in_a_row[sensor] == _MOST_REJECTIONS
