"""How much of a target's outer surface lies near its POIs."""

import numpy as np
from scipy.spatial import KDTree

from inspection_scene.pois.sampling import open_share
from inspection_scene.scene import Scene
from inspection_scene.surface.sampler import Sampler

_SAMPLES = 12_000


class OuterSurface:
    """Points spread evenly over every side of a face that can be seen from outside."""

    def __init__(self, scene: Scene, radius_m: float) -> None:
        sampler, pois = Sampler([scene.model.parts[i] for i in scene.caster.part_ids]), scene.pois
        points = sampler.draw(_SAMPLES, np.random.default_rng(0))
        outer = points[open_share(scene.caster, points["r_m"], points["normal"]) > 0]
        r_m, normal = outer["r_m"], outer["normal"]
        self._count = max(len(r_m), 1)
        self._near = [
            [k for k in near if normal[k] @ outward > 0]
            for near, outward in zip(
                KDTree(r_m).query_ball_point(pois.r_target_m, radius_m),
                pois.normal_target,
                strict=True,
            )
        ]

    def share_near(self, poi_id: np.ndarray) -> float:
        """Return the share of the area that is within the radius of these POIs, on their side."""
        return len({k for i in poi_id for k in self._near[i]}) / self._count
