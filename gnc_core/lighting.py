"""What lights the target at one moment."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Lighting:
    """The Sun, Earth and Moon as seen from the target, in the target's body frame."""

    sun_target: np.ndarray
    """Unit vector to the Sun."""
    sun_fraction: float
    """Share of the Sun's disc that the Earth leaves uncovered."""
    r_earth_target_m: np.ndarray
    """Position of the Earth's centre."""
    R_target_earth: np.ndarray
    """Matrix that turns Earth-fixed coordinates (z north, x at Greenwich) into target ones."""
    r_moon_target_m: np.ndarray
    """Position of the Moon's centre."""

    @classmethod
    def sun_alone(cls, sun_target: np.ndarray) -> "Lighting":
        """Return the light of the whole Sun, for a renderer with no sky."""
        return cls(sun_target, 1.0, np.zeros(3), np.eye(3), np.zeros(3))
