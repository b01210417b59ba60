"""Which POIs a mission could inspect at all, whatever its planner and metric."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gnc_core.orbits.ephemeris import Ephemeris
from inspection_scene.scene import Scene

MIN_COS_SUN = np.cos(np.radians(70))
_TURN_PER_SAMPLE_RAD = np.radians(0.5)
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
    t_s = _sunlit_s(ephemeris, 0.0, ephemeris.duration_s + _LATER_ORBITS * ephemeris.period_s)
    first = _first_lit(scene, np.arange(len(scene.pois)), ephemeris.sun_target(t_s), 64)
    first_lit_s = np.append(t_s, np.inf)[first]
    visible = np.array([len(scene.viewpoints(i)[0]) > 0 for i in range(len(scene.pois))])
    later = np.isfinite(first_lit_s) & (first_lit_s >= ephemeris.duration_s)
    return Lightable(visible, np.where(later, np.inf, first_lit_s), later)


def lit_within(
    scene: Scene, ids: np.ndarray, ephemeris: Ephemeris, start_s: float, end_s: float
) -> np.ndarray:
    """Return which of some points are ever lit between two times.

    It is much quicker than finding when, as it tries each of the Sun's places once, far ones first.
    """
    suns = ephemeris.sun_target(_sunlit_s(ephemeris, start_s, end_s))
    suns = suns[np.unique(np.rint(suns / _TURN_PER_SAMPLE_RAD), return_index=True, axis=0)[1]]
    suns = suns[np.argsort(np.arange(len(suns)) * 0.618034 % 1)]
    return _first_lit(scene, ids, suns, 1 + 20_000 // max(len(ids), 1)) < len(suns)


def lit_area(surface: Scene, ephemeris: Ephemeris) -> tuple[np.ndarray, np.ndarray]:
    """Return which of a surface's elements are lit within the mission, and which only after it."""
    end_s = ephemeris.duration_s
    lit = lit_within(surface, np.arange(len(surface.pois)), ephemeris, 0.0, end_s)
    later, last_s = np.zeros_like(lit), end_s + _LATER_ORBITS * ephemeris.period_s
    later[~lit] = lit_within(surface, np.flatnonzero(~lit), ephemeris, end_s, last_s)
    return lit, later


def _sunlit_s(ephemeris: Ephemeris, start_s: float, end_s: float) -> np.ndarray:
    t_s = np.arange(start_s, end_s, _TURN_PER_SAMPLE_RAD / ephemeris.turn_radps)
    return t_s[ephemeris.sun_fraction(t_s) > 0.999]


def _first_lit(scene: Scene, ids: np.ndarray, suns: np.ndarray, batch: int) -> np.ndarray:
    """Return the index of the first Sun that lights each point, or else the number of Suns."""
    first, normal = np.full(len(ids), len(suns)), scene.pois.normal_target[ids]
    dark = np.arange(len(ids))
    for start in range(0, len(suns), batch):
        sample, column = np.nonzero(suns[start : start + batch] @ normal.T >= MIN_COS_SUN)
        lit = scene.clear(ids[dark[column]], suns[start + sample])
        if lit.any():
            np.minimum.at(first, dark[column[lit]], start + sample[lit])
            still = first[dark] == len(suns)
            dark, normal = dark[still], normal[still]
    return first
