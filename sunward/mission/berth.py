"""How wide a berth the chaser must give its target, and the errors that its plans allow for."""

from dataclasses import dataclass

import numpy as np

from gnc_core.orbits import earth, sun
from gnc_core.orbits.elements import initial_state_eci, size_and_shape
from gnc_planning.safety.settings import SIGMAS, SafetySettings
from sunward.mission.settings import Mission

RANGE_BERTHS = 2.4
"""From orbits of one berth, the target's surface is mostly within this range."""
_ROOM_BERTHS = 1.45
"""Orbits of one berth leave this much room for the keep-out sphere and all that may go wrong."""
_DRAG_ROOM, _SOLAR_ROOM, _PULSE_ROOM = 7.0, 4.0, 3.3
"""The room that a push f takes, in f / n^2, and that an error v of velocity takes, in v / n."""
_PULSE_SPEED, _PULSE_STRAY = 1.8, 3.0
"""A pulse dv leaves the chaser this far off its path: in dv, and in dv times the tracking time."""


@dataclass(frozen=True)
class Upsets:
    """What carries a chaser off its path. None of it depends on the seed or the planner."""

    mean_motion_radps: float
    tracking_s: float
    """The thrust controller's time constant."""
    mean_drag_mps2: float
    peak_drag_mps2: float
    solar_mps2: float
    pulse_mps: float
    mission: Mission

    @classmethod
    def of(cls, mission: Mission) -> "Upsets":
        """Return those of a mission whose orbit is filled in."""
        size_m, eccentricity = size_and_shape(initial_state_eci(mission.orbit))
        n = float(np.sqrt(earth.MU_M3PS2 / size_m**3))
        radius_m = size_m * (1 - eccentricity * np.cos(np.linspace(0, np.pi, 200)))
        speed2 = earth.MU_M3PS2 * (2 / radius_m - 1 / size_m)
        drag_mps2 = abs(mission.environment.drag_m2pkg) * earth.density_kgpm3(radius_m) * speed2 / 2
        return cls(
            n,
            mission.control.tracking_s(2 * np.pi / n),
            float(np.average(drag_mps2, weights=radius_m)),  # Time goes as the radius.
            float(drag_mps2.max()),
            abs(mission.environment.solar_pressure_m2pkg) * sun.PRESSURE_AT_1_AU_PA,
            mission.chaser.min_impulse_ns / mission.chaser.mass_kg,
            mission,
        )

    @property
    def push_mps2(self) -> float:
        """The most that drag and solar pressure are believed to push."""
        return self.peak_drag_mps2 + self.solar_mps2

    @property
    def stray_m(self) -> float:
        """How far pulses, and the pushes that are not modelled, hold the chaser off its path."""
        unknown_mps = self.mission.environment.model_error * self.push_mps2 * self.tracking_s
        return (_PULSE_STRAY * self.pulse_mps + unknown_mps) * self.tracking_s

    @property
    def room_m(self) -> dict[str, float]:
        """The room that free drift needs beside the keep-out sphere, by the setting behind it."""
        n, drag_error = self.mean_motion_radps, self.mission.safety.drag_error
        return {
            "environment.drag_m2pkg": _DRAG_ROOM * (1 + drag_error) * self.mean_drag_mps2 / n**2,
            "environment.solar_pressure_m2pkg": _SOLAR_ROOM * self.solar_mps2 / n**2,
            "chaser.min_impulse_ns": _PULSE_ROOM * _PULSE_SPEED * self.pulse_mps / n + self.stray_m,
        }

    def berth_m(self, keep_out_m: float) -> float:
        """Return the scale of the nearest orbits that can be passively safe."""
        berth_m = (keep_out_m + sum(self.room_m.values())) / _ROOM_BERTHS
        return max(keep_out_m, float(f"{berth_m:.2g}"))

    def allowed_for(self, safety: SafetySettings, berth_m: float) -> SafetySettings:
        """Return the settings with this berth, and the errors that follow from it, filled in."""
        speed_mps = berth_m * self.mean_motion_radps
        slip = SIGMAS * float(self.mission.chaser.thrust_errors.max())
        stray_m = self.stray_m + slip * speed_mps * self.tracking_s
        safety = safety.model_copy(
            update={"thrust_error": min(max(safety.thrust_error, slip), 0.3)}
        )
        return safety.with_defaults(
            berth_m=berth_m,
            tracking_error_m=0.02 * berth_m + stray_m,
            position_error_m=0.002 * berth_m + stray_m,
            velocity_error_mps=0.005 * speed_mps + _PULSE_SPEED * self.pulse_mps,
            max_position_error_m=0.04 * berth_m,
            max_velocity_error_mps=0.08 * speed_mps,
        )
