"""Whether the estimate is good enough to burn on."""

from enum import Enum, auto

import numpy as np

from gnc_core.messages import Path, State
from gnc_planning.safety.monitor import Monitor
from gnc_planning.safety.settings import READY, SafetySettings, error_bounds

_MAX_ATTITUDE_RAD = np.radians(1)
"""Half of what the aimer keeps from the Sun."""
_FILTER_LAG_ORBITS = 1 / 8
"""How long the filter may take to find a burn's error."""
LEAVING_ORBITS = 0.25
"""A drift must stay safe for this long after the chaser would give up, for it to leave."""


class Trust(Enum):
    """What the chaser does with its estimate."""

    GOOD = auto()
    FLYING_ON = auto()
    """It is in doubt, but free drift would be less safe than the checked path."""
    DRIFTING = auto()
    LOST = auto()


class Confidence:
    """Drifts on an estimate that is in doubt, until it is good again or the time is up."""

    def __init__(self, monitor: Monitor, period_s: float, end_s: float) -> None:
        self._monitor, self._period_s, self._end_s = monitor, period_s, end_s
        self.trust, self._give_up_s = Trust.GOOD, np.inf

    def step(self, state: State, path: Path | None) -> str:
        """Bring `trust` up to date, given the path that is flown. Return a note if it changes."""
        safety, t_s, before = self._monitor.safety, state.t_s, self.trust
        share = 1.0 if before is Trust.GOOD and path else READY
        doubt = distrust(state, path, safety, self._period_s, share)
        if doubt and before is Trust.GOOD:
            self._give_up_s = min(t_s + safety.max_drift_orbits * self._period_s, self._end_s)
        if not doubt:
            self.trust, note = Trust.GOOD, "The estimate is good enough to burn on."
        elif t_s >= self._give_up_s:
            self.trust, note = Trust.LOST, f"Giving up, as {doubt}."
        elif before is Trust.DRIFTING or path is None or self._may_drift(state, path):
            self.trust, note = Trust.DRIFTING, f"Drifting with no thrust, as {doubt}."
        else:
            self.trust, note = Trust.FLYING_ON, f"Flying on, as {doubt} and drifting is not safe."
        return note if self.trust is not before else ""

    def _may_drift(self, state: State, path: Path) -> bool:
        """Whether free drift is safe until well after giving up."""
        t_s, safety = np.array([state.t_s]), self._monitor.safety.widened(state)
        orbits = (self._give_up_s - state.t_s) / self._period_s + LEAVING_ORBITS
        errors = safety.errors(path.burned_mps(t_s - _FILTER_LAG_ORBITS * self._period_s, t_s))
        return self._monitor.passive_margin_m(t_s, state.state_hill[None], errors, orbits) >= 0


def distrust(
    state: State, path: Path | None, safety: SafetySettings, period_s: float, share: float
) -> str:
    """Return how an estimate's errors pass a share of their limits, or nothing."""
    assert safety.max_position_error_m and safety.max_velocity_error_mps
    if state.covariance is None:
        return ""
    if state.fix_s is not None and state.t_s - state.fix_s > safety.max_fix_gap_orbits * period_s:
        return f"no pose fix has been accepted for {state.t_s - state.fix_s:.0f} s"
    position_m, velocity_mps, attitude_rad = error_bounds(state)
    since_s = state.t_s - _FILTER_LAG_ORBITS * period_s
    burned_mps = path.burned_mps(since_s, state.t_s) if path else 0.0
    if not position_m <= share * safety.max_position_error_m:
        return f"the position may be wrong by {position_m:.2g} m"
    if not velocity_mps <= share * safety.max_velocity_error_mps + safety.thrust_error * burned_mps:
        return f"the velocity may be wrong by {velocity_mps:.2g} m/s"
    if not attitude_rad <= share * _MAX_ATTITUDE_RAD:
        return f"the attitude may be wrong by {np.degrees(attitude_rad):.2g} degrees"
    return ""
