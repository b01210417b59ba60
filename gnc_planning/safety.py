"""The safety constraints, as settings."""

import numpy as np
from pydantic import Field, PositiveFloat

from gnc_core.chaser import ChaserSettings
from gnc_core.ephemeris import Ephemeris
from gnc_core.messages import State
from gnc_core.settings import Settings

SIGMAS = 3.0
"""How many standard deviations of an error the margins allow for."""
READY = 0.5
"""The share of their limits that an estimate's errors must be under for burns to begin."""


def error_bounds(state: State) -> np.ndarray:
    """Return the errors of position, velocity and attitude in an estimate's worst directions."""
    assert state.covariance is not None
    pose, twist = state.covariance[:2]
    return SIGMAS * np.linalg.eigvalsh([pose[:3, :3], twist[:3, :3], pose[3:, 3:]])[:, -1] ** 0.5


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
    """The velocity error that passive safety allows for. Default: 0.005 n K, plus the minimum
    impulse over the mass."""
    thrust_error: float = Field(0.01, ge=0, le=0.3)
    """The share of a burn that passive safety allows to be wrong, in any direction. It is
    raised to 3 standard deviations of the chaser's own thrust error."""
    max_position_error_m: float | None = Field(None, gt=0)
    """Three standard deviations of a filter's position are added to the error above. Past this
    limit the chaser drifts, until they are under half of it. Default: 0.04 K."""
    max_velocity_error_mps: float | None = Field(None, gt=0)
    """The same for velocity, beyond what recent burns explain. Default: 0.08 n K."""
    max_fix_gap_orbits: float = Field(0.05, gt=0, le=1)
    """The chaser also drifts when the filter has accepted no fix for this long."""
    max_drift_orbits: float = Field(0.4, gt=0, le=0.9)
    """After drifting for this long, the mission fails."""
    speed_limit_ps: float | None = Field(None, gt=0)
    """The speed limit divided by the range. Default: 3 times the orbit's fastest angular rate."""
    keep_in_radius_m: float | None = Field(None, gt=0)
    """The chaser stays within this range. Default: 8 K, or 3 times its range at the start."""
    keep_in_box_m: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    """Every planner's paths stay this near the target on each Hill axis. A testbed sets it, from
    its room. Default: no limit."""
    sun_exclusion_deg: float = Field(30.0, ge=0, le=80)
    """The least angle between the boresight and the Sun, slews and eclipses included."""
    delta_v_budget_mps: float | None = Field(None, ge=0)
    """The most delta-v that the mission may use, control included. It holds for every planner.
    Default: no limit."""

    def resolved(
        self,
        enforce: bool,
        keep_out_m: float,
        ephemeris: Ephemeris,
        start_range_m: float,
        chaser: ChaserSettings,
    ) -> "SafetySettings":
        """Return these settings with the defaults filled in."""
        thrust_error = max(self.thrust_error, SIGMAS * float(chaser.thrust_errors.max()))
        return self.model_copy(update={"thrust_error": min(thrust_error, 0.3)}).with_defaults(
            enforce=enforce,
            position_error_m=0.002 * keep_out_m,
            velocity_error_mps=0.005 * keep_out_m * ephemeris.mean_motion_radps
            + chaser.min_impulse_ns / chaser.mass_kg,
            max_position_error_m=0.04 * keep_out_m,
            max_velocity_error_mps=0.08 * keep_out_m * ephemeris.mean_motion_radps,
            speed_limit_ps=3 * float(ephemeris.omega_hill_radps.values[:, 2].max()),
            keep_in_radius_m=max(8 * keep_out_m, 3 * start_range_m),
        )

    def widened(self, state: State) -> "SafetySettings":
        """Return these settings with the errors of an estimate added."""
        if state.covariance is None:
            return self
        return self._plus(*error_bounds(state)[:2].tolist())

    def widened_for_start(self) -> "SafetySettings":
        """Return these settings with the most added that a filter can have when burns begin."""
        assert self.max_position_error_m and self.max_velocity_error_mps
        return self._plus(READY * self.max_position_error_m, READY * self.max_velocity_error_mps)

    def _plus(self, position_m: float, velocity_mps: float) -> "SafetySettings":
        assert self.position_error_m is not None and self.velocity_error_mps is not None
        errors = {
            "position_error_m": self.position_error_m + position_m,
            "velocity_error_mps": self.velocity_error_mps + velocity_mps,
        }
        return self.model_copy(update=errors)

    def errors(self, burned_mps: np.ndarray) -> np.ndarray:
        """Return the state errors to allow for just after each of these burns, shape (N, 6)."""
        assert self.position_error_m is not None and self.velocity_error_mps is not None
        slip_mps = self.velocity_error_mps + self.thrust_error * burned_mps
        return np.c_[np.full_like(slip_mps, self.position_error_m), slip_mps].repeat(3, axis=1)
