"""Settings of the state estimate, and of the sensors behind it."""

from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, field_validator

from gnc_core.settings import Settings

_HOUR_S = 3600.0


class NavigationSettings(Settings):
    """Where the estimate comes from. All but `mode` describe the filter's sensors. Errors are
    standard deviations on each axis. R is the target's bounding radius, B the berth (see `safety`),
    n the mean motion and d the range."""

    mode: Literal["truth", "filter"] = "truth"
    """`truth` passes on the true state. `filter` estimates it from the sensors."""
    interval_s: float | None = Field(None, ge=0.01, le=3600)
    """Time between pose fixes, and between star-tracker readings. No step is longer. Default:
    1/1000 of an orbit, in whole seconds."""
    fix_bearing_deg: float = Field(0.1, ge=1e-4, le=5)
    """Error in the direction to the target: d times this across the line of sight."""
    fix_shape_deg: float | None = Field(None, ge=1e-4, le=5)
    """Error in the angles between the target's features. A fix's attitude is wrong by d / R times
    this, and its range by d^2 / R times. Default: 0.2, or less where the default lens is narrower:
    times 3 R over `limits.max_range_m`."""
    fix_latency_s: float = Field(2.0, ge=0, le=600)
    """How late a fix comes."""
    fix_outage_orbits: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    """The start and end of a stretch with no fixes. Default: none."""
    dropout: float = Field(0.1, ge=0, le=1)
    """The share of fixes, and of star-tracker readings, that never come."""
    outliers: float = Field(0.0, ge=0, le=1)
    """The share of each whose error is 30 times what it claims."""
    star_arcsec: float = Field(20.0, ge=0.1, le=3600)
    """Error of the star tracker."""
    gyro_walk_deg: float = Field(0.05, ge=1e-5, le=5)
    """The gyro's angle random walk after an hour."""
    gyro_bias_degph: float = Field(5.0, ge=1e-4, le=500)
    """The gyro's bias at the start. It wanders by a tenth of this in an hour."""
    start_position_m: float | None = Field(None, gt=0)
    """Error of the first estimate's position. Default: 0.04 B."""
    start_velocity_mps: float | None = Field(None, gt=0)
    """Error of its velocity. Default: 0.2 n B."""
    start_attitude_deg: float = Field(1.0, ge=1e-3, le=10)
    """Error of its two attitudes."""
    start_tumble_degps: float = Field(0.02, ge=1e-6, le=0.5)
    """Error of its rate for a tumbling target."""

    @field_validator("fix_outage_orbits")
    @classmethod
    def _in_order(cls, outage: tuple[float, float] | None) -> tuple[float, float] | None:
        if outage and outage[0] >= outage[1]:
            raise ValueError("the outage must start before it ends")
        return outage

    def resolved(self, berth_m: float, period_s: float, zoom: float) -> "NavigationSettings":
        """Return these settings with the defaults filled in, for a lens with this zoom."""
        return self.with_defaults(
            fix_shape_deg=round(max(0.2 / zoom, 1e-3), 6),
            interval_s=float(round(period_s / 1000)),
            start_position_m=0.04 * berth_m,
            start_velocity_mps=0.2 * berth_m * 2 * np.pi / period_s,
        )

    @property
    def star_rad(self) -> float:
        """The star tracker's error."""
        return float(np.radians(self.star_arcsec / 3600))

    @property
    def gyro_bias_radps(self) -> float:
        """The gyro's bias at the start."""
        return float(np.radians(self.gyro_bias_degph)) / _HOUR_S

    def gyro_walks(self, dt_s: float) -> tuple[float, float]:
        """Return how far the gyro's angle [rad] and its bias [rad/s] wander in a time."""
        root = (dt_s / _HOUR_S) ** 0.5
        return np.radians(self.gyro_walk_deg) * root, 0.1 * self.gyro_bias_radps * root
