"""How much of a target's outer surface lies near its POIs."""

import numpy as np
from scipy.spatial import KDTree

from inspection_scene.load.clean import face_cross
from inspection_scene.pois.sampling import open_share
from inspection_scene.scene import Scene

_SAMPLES = 12_000


class OuterSurface:
    """Points spread evenly over every side of a face that can be seen from outside."""

    def __init__(self, scene: Scene, radius_m: float) -> None:
        rng = np.random.default_rng(0)
        parts = [scene.model.parts[i] for i in scene.caster.part_ids]
        normals = np.concatenate([face_cross(part.vertices_m, part.faces) for part in parts])
        areas = np.linalg.norm(normals, axis=1).astype(float)
        face = rng.choice(len(areas), _SAMPLES, p=areas / areas.sum())
        corners_m = np.concatenate([part.vertices_m[part.faces] for part in parts])[face]
        r_m = np.einsum("ij,ijk->ik", rng.dirichlet(np.ones(3), _SAMPLES), corners_m)
        normal = normals[face] * (rng.choice([-1, 1], _SAMPLES) / areas[face])[:, None]
        outer = open_share(scene.caster, r_m, normal) > 0
        r_m, normal, pois = r_m[outer], normal[outer], scene.pois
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
