"""The safety constraints, as settings."""

import numpy as np
from pydantic import Field, PositiveFloat

from gnc_core.messages import State
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.settings import Settings

SIGMAS = 3.0
"""How many standard deviations of an error the margins allow for."""
READY = 0.5
"""The share of their limits that an estimate's errors must be under for burns to begin."""


def last_checked_s(ephemeris: Ephemeris) -> float:
    """Return until when paths are checked: past the inspection's end, to leave time to depart."""
    return ephemeris.duration_s + ephemeris.period_s / 12


def error_bounds(state: State) -> np.ndarray:
    """Return the errors of position, velocity and attitude in an estimate's worst directions."""
    assert state.covariance is not None
    pose, twist = state.covariance[:2]
    return SIGMAS * np.linalg.eigvalsh([pose[:3, :3], twist[:3, :3], pose[3:, 3:]])[:, -1] ** 0.5


class SafetySettings(Settings):
    """Constraints beyond the keep-out sphere, which always holds. K is that sphere's radius, B the
    berth and n the mean motion."""

    enforce: bool | None = None
    """Hold plans to passive safety, the speed limit, the keep-in radius and the Sun's cone.
    Default: yes, except for `greedy`, which stays as published. Their margins are reported either
    way."""
    passive: bool = True
    """From every state, free drift must stay outside the keep-out sphere for an orbit."""
    clear_orbits: float = Field(15.0, ge=0, le=50)
    """With every planner, the mission ends where free drift stays outside the sphere for this
    long. A testbed sets it to 0, as its flyer brakes."""
    berth_m: float | None = Field(None, gt=0, le=1e5)
    """The scale of the orbits that are flown. Default: K, or more where drag, solar pressure or
    the minimum impulse would carry the chaser too far beside that."""
    tracking_error_m: float | None = Field(None, ge=0)
    """How far the chaser may be from its path, which is kept this far from the sphere. Default:
    0.02 B, plus what the thrusters' errors and minimum impulse cause."""
    position_error_m: float | None = Field(None, ge=0)
    """The position error that passive safety allows for. Default: 0.002 B, plus the same."""
    velocity_error_mps: float | None = Field(None, ge=0)
    """The velocity error that passive safety allows for. Default: 0.005 n B, plus what the
    minimum impulse causes."""
    thrust_error: float = Field(0.01, ge=0, le=0.3)
    """The share of a burn that passive safety allows to be wrong, in any direction. It is
    raised to 3 standard deviations of the chaser's own thrust error."""
    drag_error: float = Field(1.0, ge=0, le=10)
    """The share by which free drift allows drag to be wrong: 1 is from none to twice what is
    believed. Solar pressure may be wrong by `environment.model_error`."""
    max_position_error_m: float | None = Field(None, gt=0)
    """Three standard deviations of a filter's position are added to the errors above. Past this
    limit the chaser drifts, until they are under half of it. Default: 0.04 B."""
    max_velocity_error_mps: float | None = Field(None, gt=0)
    """The same for velocity, beyond what recent burns explain. Default: 0.08 n B."""
    max_fix_gap_orbits: float = Field(0.05, gt=0, le=1)
    """The chaser also drifts when the filter has accepted no fix for this long."""
    max_drift_orbits: float = Field(0.4, gt=0, le=0.9)
    """After this long without a good estimate, the chaser leaves and the mission fails."""
    speed_limit_ps: float | None = Field(None, gt=0)
    """The speed limit divided by the range. Default: 3 times the orbit's fastest angular rate."""
    keep_in_radius_m: float | None = Field(None, gt=0)
    """The chaser stays within this range. Default: 8 B, or 3 times its range at the start."""
    keep_in_box_m: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    """Every planner's paths stay this near the target on each Hill axis. A testbed sets it, from
    its room. Default: no limit."""
    sun_exclusion_deg: float = Field(30.0, ge=0, le=80)
    """The least angle between the boresight and the Sun, slews and eclipses included."""
    delta_v_budget_mps: float | None = Field(None, ge=0)
    """The most delta-v that the mission may use, control and leaving included. It holds for every
    planner. Default: no limit."""

    @property
    def passively_safe(self) -> bool:
        """Whether plans are held to passive safety."""
        return bool(self.enforce and self.passive)

    def clear_m(self, keep_out_m: float) -> float:
        """Return the nearest that a planned path may come to the target's centre."""
        assert self.tracking_error_m is not None
        return keep_out_m + self.tracking_error_m

    def widened(self, state: State, share: float = 1.0) -> "SafetySettings":
        """Return these settings with the errors of an estimate added, or a share of them."""
        if state.covariance is None:
            return self
        return self.plus(*(share * error_bounds(state)[:2]).tolist())

    def widened_for_start(self) -> "SafetySettings":
        """Return these settings with the most added that a filter can have when burns begin."""
        assert self.max_position_error_m and self.max_velocity_error_mps
        return self.plus(READY * self.max_position_error_m, READY * self.max_velocity_error_mps)

    def scaled(self, share: float) -> "SafetySettings":
        """Return these settings with only a share of their errors."""
        names = "tracking_error_m", "position_error_m", "velocity_error_mps", "thrust_error"
        return self.model_copy(update={name: share * getattr(self, name) for name in names})

    def plus(self, position_m: float, velocity_mps: float) -> "SafetySettings":
        """Return these settings with larger errors of position and velocity."""
        assert self.position_error_m is not None and self.velocity_error_mps is not None
        assert self.tracking_error_m is not None
        errors = {
            "tracking_error_m": self.tracking_error_m + position_m,
            "position_error_m": self.position_error_m + position_m,
            "velocity_error_mps": self.velocity_error_mps + velocity_mps,
        }
        return self.model_copy(update=errors)

    def errors(self, burned_mps: np.ndarray) -> np.ndarray:
        """Return the state errors to allow for just after each of these burns, shape (N, 6)."""
        assert self.position_error_m is not None and self.velocity_error_mps is not None
        slip_mps = self.velocity_error_mps + self.thrust_error * burned_mps
        return np.c_[np.full_like(slip_mps, self.position_error_m), slip_mps].repeat(3, axis=1)
