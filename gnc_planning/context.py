"""What a planner is given, and what it must give back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from gnc_core.chaser import ChaserSettings
from gnc_core.clock import Clock
from gnc_core.messages import Path
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_core.views import Views
from gnc_planning.outlook import Outlook
from gnc_planning.progress import Progress
from gnc_planning.safety.settings import SafetySettings, last_checked_s
from gnc_planning.settings import PlanningSettings
from inspection_scene.scene import Scene


@dataclass(frozen=True, eq=False)
class PlanningContext:
    """The flight software's model of the mission. It holds nothing of the simulator."""

    settings: PlanningSettings
    safety: SafetySettings
    scene: Scene
    ephemeris: Ephemeris
    motion: RelativeMotion
    chaser: ChaserSettings
    clock: Clock
    frame_interval_s: float
    forecast: Callable[[Views], np.ndarray]
    seed: int
    from_s: float = 0.0
    """When this planner takes over from one that had other goals."""
    frame_cost: float = 0.0
    """A frame is worth taking only if the sum of its POIs' nu times their worth is more."""
    poi_worth: np.ndarray | float = 1.0
    patches: int = 0
    """How many of the last POIs stand for area. They share one forecast, in which the camera's
    direction counts only by its slant."""

    @cached_property
    def outlook(self) -> Outlook:
        """How well each POI could be inspected at each time."""
        return Outlook(self.scene, self.ephemeris, self.forecast)

    @property
    def berth_m(self) -> float:
        """The scale of the orbits to fly."""
        assert self.safety.berth_m
        return self.safety.berth_m

    @property
    def last_checked_s(self) -> float:
        """Until when a path must keep the constraints."""
        return last_checked_s(self.ephemeris)

    def views(
        self, t_s: np.ndarray, r_hill_m: np.ndarray, poi_id: np.ndarray, exact: bool = False
    ) -> Views:
        """Return the views from positions of shape (..., K, 3) at K times, samples flattened."""
        ephemeris, paths = self.ephemeris, r_hill_m.size // (3 * len(t_s))
        R_hill_target = ephemeris.R_hill_target(t_s).as_matrix()
        return self.scene.views(
            np.einsum("kji,...kj->...ki", R_hill_target, r_hill_m).reshape(-1, 3),
            np.tile(ephemeris.sun_target(t_s), (paths, 1)),
            np.tile(ephemeris.sun_fraction(t_s), paths),
            poi_id,
            exact,
        )


@dataclass(frozen=True, eq=False)
class Looks:
    """The POIs that are worth a frame at some coming times, one row for each POI and time."""

    now_s: float
    boresight_eci: np.ndarray
    """Where the camera rests now."""
    pace_s: float
    """The least time between frames."""
    t_s: np.ndarray
    starts: np.ndarray
    """Time k has the rows from starts[k] up to starts[k + 1]."""
    poi_id: np.ndarray
    look_eci: np.ndarray
    """Unit vectors from the chaser to the POIs."""
    nu: np.ndarray


class Planner(Protocol):
    """Chooses where to fly and where to point.

    A class registered under the entry-point group `sunward.planners` is called with the
    `PlanningContext`. It may set `safe_by_default = False`, the default of `safety.enforce`, and
    `aligns_burns = True`, to have an idle chaser turned so that each burn uses one thruster axis.
    `least_accel` is the thrust below which a mission is refused, in n^2 B. With
    `plans_for_area = True` it may be built anew for each routing, with patches among its POIs.
    """

    def route(
        self, t_s: float, path: Path, progress: Progress, fuel_mps: float
    ) -> tuple[list[Path], float]:
        """Return goals, best first, and when to be asked again.

        fuel_mps is the delta-v that the budget leaves for burns, as a sum of their lengths.
        The first goal that the trajectory planner accepts is flown. If none is, or the list is
        empty, the chaser stays on its path.
        """

    def aim(self, looks: Looks) -> tuple[int, np.ndarray] | None:
        """Return the next frame's index in `looks.t_s` and its inertial boresight, or None."""
