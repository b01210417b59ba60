"""Settings of the two controllers."""

import math

from pydantic import Field

from gnc_core.clock import Clock
from gnc_core.settings import Settings

MPC_NODES_PER_ORBIT = 120


class ControlSettings(Settings):
    """The control step and gains."""

    step_s: float = Field(1.0, ge=0.01, le=10, multiple_of=0.001)
    """The control step while the chaser turns or thrusts."""
    max_step_s: float | None = Field(None, gt=0)
    """The longest step while it coasts idle. Default, and most: 1/120 of an orbit."""
    reaction_s: float = Field(0.0, ge=0, le=1000)
    """How far ahead a new slew or transfer starts. On a wall clock, its plan needs this time to
    arrive."""
    rate_gain_ps: float = Field(0.7, gt=0, le=100)
    """K of Eq. 9, divided by the inertia."""
    attitude_gain_ps: float = Field(0.25, gt=0, le=100)
    """Lambda of Eq. 10."""
    mpc_nodes: int = Field(10, ge=2, le=100)
    """Length of the thrust MPC's horizon, in nodes of 1/120 of an orbit."""
    mpc_thrust_weight: float = Field(30.0, ge=1e-3, le=1e6)
    """Cost of thrust against tracking error, with time counted in nodes. Higher is gentler."""

    def tracking_s(self, period_s: float) -> float:
        """Return the thrust MPC's time constant on an orbit of this period."""
        return period_s / MPC_NODES_PER_ORBIT * (1 + self.mpc_thrust_weight) ** 0.25

    def clock(self, period_s: float, longest_s: float = math.inf) -> Clock:
        """Return the grid of times for an orbit of this period."""
        idle_s = min(self.max_step_s or period_s, period_s / MPC_NODES_PER_ORBIT, longest_s)
        return Clock(self.step_s, max(1, idle_s // self.step_s) * self.step_s, self.reaction_s)
