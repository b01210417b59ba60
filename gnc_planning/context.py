"""What a planner is given, and what it must give back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from gnc_core.chaser import ChaserSettings
from gnc_core.clock import Clock
from gnc_core.ephemeris import Ephemeris
from gnc_core.messages import Path
from gnc_core.relative_motion import RelativeMotion
from gnc_core.views import Views
from gnc_planning.settings import PlanningSettings
from inspection_scene.scene import Scene

if TYPE_CHECKING:
    from gnc_planning.progress import Progress


@dataclass(frozen=True, eq=False)
class PlanningContext:
    """The flight software's model of the mission. It holds nothing of the simulator."""

    settings: PlanningSettings
    scene: Scene
    ephemeris: Ephemeris
    motion: RelativeMotion
    chaser: ChaserSettings
    clock: Clock
    frame_interval_s: float
    forecast: Callable[[Views], np.ndarray]
    seed: int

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


class Planner(Protocol):
    """Chooses where to fly.

    A class registered under the entry-point group `sunward.planners` is called with the
    `PlanningContext`.
    """

    def route(self, t_s: float, path: Path, progress: "Progress") -> tuple[list[Path], float]:
        """Return goals, best first, and when to be asked again.

        The first goal that the trajectory planner accepts is flown. If none is, or the list is
        empty, the chaser stays on its path.
        """
