"""Whether the estimate is good enough to burn on."""

import numpy as np

from gnc_core.messages import Path, State
from gnc_planning.safety import SafetySettings, error_bounds

_MAX_ATTITUDE_RAD = np.radians(1)
"""Half of what the aimer keeps from the Sun."""
_BURN_MEMORY_ORBITS = 1 / 8
"""How long the filter may take to find a burn's error."""


def distrust(
    state: State, path: Path | None, safety: SafetySettings, period_s: float, share: float
) -> str:
    """Return how an estimate's errors pass a share of their limits, or nothing."""
    assert safety.max_position_error_m and safety.max_velocity_error_mps
    if state.fix_s is not None and state.t_s - state.fix_s > safety.max_fix_gap_orbits * period_s:
        return f"no pose fix has been accepted for {state.t_s - state.fix_s:.0f} s"
    position_m, velocity_mps, attitude_rad = error_bounds(state)
    since_s = state.t_s - _BURN_MEMORY_ORBITS * period_s
    burned_mps = path.burned_mps(since_s, state.t_s) if path else 0.0
    if not position_m <= share * safety.max_position_error_m:
        return f"the position may be wrong by {position_m:.2g} m"
    if not velocity_mps <= share * safety.max_velocity_error_mps + safety.thrust_error * burned_mps:
        return f"the velocity may be wrong by {velocity_mps:.2g} m/s"
    if not attitude_rad <= share * _MAX_ATTITUDE_RAD:
        return f"the attitude may be wrong by {np.degrees(attitude_rad):.2g} degrees"
    return ""
