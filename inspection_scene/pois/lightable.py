"""Which POIs a mission could inspect at all, whatever its planner and metric."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gnc_core.orbits.ephemeris import Ephemeris
from inspection_scene.scene import Scene

MIN_COS_SUN = np.cos(np.radians(70))
_TURN_PER_SAMPLE_RAD = np.radians(0.5)
_SAMPLES_PER_BATCH = 64
_LATER_ORBITS = 2


@dataclass(frozen=True, eq=False)
class Lightable:
    """For each POI, whether it can be seen and when it is first lit."""

    visible: np.ndarray
    """It can be seen from outside the keep-out sphere, within the range and incidence limits."""
    first_lit_s: np.ndarray
    """When it is first out of eclipse and cast shadow with the Sun within 70 degrees of its
    normal; infinite if that is not within the mission."""
    lit_later: np.ndarray
    """It is lit only in the orbits after the mission."""

    @cached_property
    def mask(self) -> np.ndarray:
        """Which POIs are lightable."""
        return self.visible & np.isfinite(self.first_lit_s)

    def obstacle(self, poi_id: int) -> str:
        """Return why a POI is not lightable, or nothing."""
        if not self.visible[poi_id]:
            return "never visible"
        if self.mask[poi_id]:
            return ""
        return "not lit in time" if self.lit_later[poi_id] else "never lit"

    def t95_s(self, t_s: np.ndarray) -> float | None:
        """Return when 95% of the lightable POIs have reached their own time in t_s, if ever."""
        if not self.mask.any():
            return None
        t95_s = np.sort(t_s[self.mask])[(95 * self.mask.sum() + 99) // 100 - 1]
        return float(t95_s) if np.isfinite(t95_s) else None


def find_lightable(scene: Scene, ephemeris: Ephemeris) -> Lightable:
    """Cast shadow rays through the mission and beyond, every half degree of the Sun's motion."""
    last_s = ephemeris.duration_s + _LATER_ORBITS * ephemeris.period_s
    t_s = np.arange(0, last_s, _TURN_PER_SAMPLE_RAD / ephemeris.turn_radps)
    t_s = t_s[ephemeris.sun_fraction(t_s) > 0.999]
    first_lit_s = np.full(len(scene.pois), np.inf)
    for start in range(0, len(t_s), _SAMPLES_PER_BATCH):
        batch_s = t_s[start : start + _SAMPLES_PER_BATCH]
        sun, dark = ephemeris.sun_target(batch_s), np.flatnonzero(np.isinf(first_lit_s))
        sample, column = np.nonzero(sun @ scene.pois.normal_target[dark].T >= MIN_COS_SUN)
        lit = scene.clear(dark[column], sun[sample])
        np.minimum.at(first_lit_s, dark[column[lit]], batch_s[sample[lit]])
    visible = np.array([len(scene.viewpoints(i)[0]) > 0 for i in range(len(scene.pois))])
    later = np.isfinite(first_lit_s) & (first_lit_s >= ephemeris.duration_s)
    return Lightable(visible, np.where(later, np.inf, first_lit_s), later)
