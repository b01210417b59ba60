"""The safety constraints, as settings."""

import numpy as np
from pydantic import Field

from gnc_core.ephemeris import Ephemeris
from gnc_core.settings import Settings


class SafetySettings(Settings):
    """Constraints beyond the keep-out sphere, which always holds. K is that sphere's radius, and
    n the mean motion."""

    enforce: bool | None = None
    """Hold plans to the constraints in this section. Default: yes, except for `greedy`, which
    stays as published. Their margins are reported either way."""
    passive: bool = True
    """From every state, free drift must stay outside the keep-out sphere for an orbit."""
    position_error_m: float | None = Field(None, ge=0)
    """The position error that passive safety allows for. Default: 0.002 K."""
    velocity_error_mps: float | None = Field(None, ge=0)
    """The velocity error that passive safety allows for. Default: 0.005 n K."""
    thrust_error: float = Field(0.01, ge=0, le=0.3)
    """The share of a burn that passive safety allows to be wrong, in any direction."""
    speed_limit_ps: float | None = Field(None, gt=0)
    """The speed limit divided by the range. Default: 3 times the orbit's fastest angular rate."""
    keep_in_radius_m: float | None = Field(None, gt=0)
    """The chaser stays within this range. Default: 8 K, or 3 times its range at the start."""
    sun_exclusion_deg: float = Field(30.0, ge=0, le=80)
    """The least angle between the boresight and the Sun, slews and eclipses included."""
    delta_v_budget_mps: float | None = Field(None, ge=0)
    """The most delta-v that the mission may use, control included. It holds for every planner.
    Default: no limit."""

    def resolved(
        self, enforce: bool, keep_out_m: float, ephemeris: Ephemeris, start_range_m: float
    ) -> "SafetySettings":
        """Return these settings with the defaults filled in."""
        return self.with_defaults(
            enforce=enforce,
            position_error_m=0.002 * keep_out_m,
            velocity_error_mps=0.005 * keep_out_m * ephemeris.mean_motion_radps,
            speed_limit_ps=3 * float(ephemeris.omega_hill_radps.values[:, 2].max()),
            keep_in_radius_m=max(8 * keep_out_m, 3 * start_range_m),
        )

    def errors(self, burned_mps: np.ndarray) -> np.ndarray:
        """Return the state errors to allow for just after each of these burns, shape (N, 6)."""
        assert self.position_error_m is not None and self.velocity_error_mps is not None
        slip_mps = self.velocity_error_mps + self.thrust_error * burned_mps
        return np.c_[np.full_like(slip_mps, self.position_error_m), slip_mps].repeat(3, axis=1)
