"""Where the standard mark at a POI falls in a frame: three bars, a feature size wide and apart."""

from dataclasses import dataclass

import numpy as np

from gnc_core.parallel import in_threads
from gnc_core.rotations import unit
from inspection_scene.directions import CELLS
from inspection_scene.rays import tangent_frames
from inspection_scene.scene import Scene

BARS = np.array([-2.0, 0.0, 2.0])
"""The bars' centre lines, in feature sizes from the POI. Each bar is 5 long."""
POINTS = 5
_ALONG = np.linspace(-1.5, 1.5, POINTS)
_STEPS = np.stack(np.meshgrid(BARS, _ALONG, indexing="ij"), axis=-1)
"""Across and along the bars to each point, in feature sizes, shape (3, POINTS, 2)."""


@dataclass(frozen=True, eq=False)
class Marks:
    """N marks, each on its POI's tangent plane and turned so that its bars look narrowest.

    Each has 3 bars with 5 points along the centre line of each.
    """

    uv_px: np.ndarray
    """Where the surface under each point is seen, shape (N, 3, 5, 2). A point that overhangs its
    part takes the POI's own place, so that a mark on a strut is as bright as the strut."""
    seen: np.ndarray
    """Whether each point, and the POI itself, is in the frame with nothing in front."""
    bar_px: np.ndarray
    """How wide a bar looks."""
    across: np.ndarray
    """The unit vector across the bars in the frame, shape (N, 2)."""


def place_marks(
    scene: Scene, poi_id: np.ndarray, r_cam_target_m: np.ndarray, R_target_cam: np.ndarray
) -> Marks:
    """Return the marks of some POIs as a camera sees them."""
    pinhole, size_m = scene.camera.pinhole, scene.feature_size_m
    r_m, normal = scene.pois.r_target_m[poi_id] - r_cam_target_m, scene.pois.normal_target[poi_id]
    cos_view = -np.einsum("ij,ij->i", unit(r_m), normal)
    along = unit(np.cross(normal, unit(r_m)) + 1e-9 * tangent_frames(normal)[:, 0])
    steps = _STEPS.reshape(-1, 2)
    points_m = r_m[:, None] + size_m * steps @ np.stack([np.cross(along, normal), along], axis=1)
    points_m, shape = points_m.reshape(-1, 3), (len(poi_id), len(BARS), len(_ALONG))

    uv_px = pinhole.project(points_m @ R_target_cam)
    inside = pinhole.contains(uv_px).reshape(shape)
    uv_px = np.nan_to_num(uv_px).reshape(*shape, 2)
    hit_m = scene.caster.first_hit(r_cam_target_m, unit(points_m)).distance_m
    ahead_m = (np.linalg.norm(points_m, axis=1) - hit_m).reshape(shape)
    height_m = ahead_m * cos_view.clip(1e-6)[:, None, None]
    seen = inside & (height_m <= size_m)
    seen &= (seen[:, 1, 2] & (cos_view > 0))[:, None, None]

    u, v = (uv_px[:, 1, -1] - uv_px[:, 1, 0]).T
    across = np.c_[-v, u] / np.hypot(u, v).clip(1e-12)[:, None]
    bar_px = np.abs(np.einsum("ij,ij->i", uv_px[:, 2, 2] - uv_px[:, 0, 2], across)) / np.ptp(BARS)
    uv_px = np.where((height_m < -size_m)[..., None], uv_px[:, 1:2, 2:3], uv_px)
    return Marks(uv_px, seen, bar_px, across)


def room_table(scene: Scene) -> np.ndarray:
    """Return, by POI and cell of `directions`, how many points of the most hidden bar are in sight.

    A cell from which the POI itself cannot be inspected holds them all. So does one from which the
    mark's corners are in sight.
    """
    room, size_m = np.full(scene.clear_table.shape, POINTS, np.uint8), scene.feature_size_m

    def fill(i: int, normal: np.ndarray) -> None:
        cells = np.flatnonzero(scene.clear_table[i] & (CELLS @ normal >= scene.min_cos_view))
        for steps in (_STEPS[::2, :: POINTS - 1], _STEPS):
            to_camera = CELLS[cells]
            along = unit(np.cross(normal, to_camera) + 1e-9)
            axes = np.stack([np.cross(along, normal), along], axis=1)
            offsets = (
                steps.reshape(-1, 2) @ axes + (to_camera / (to_camera @ normal)[:, None])[:, None]
            )
            r_m = scene.pois.r_target_m[i] + size_m * offsets
            hidden = scene.caster.blocked(r_m, to_camera[:, None]).reshape(-1, *steps.shape[:2])
            room[i, cells] = POINTS - hidden.sum(axis=2).max(axis=1)
            cells = cells[room[i, cells] < POINTS]

    in_threads(fill, range(len(room)), scene.pois.normal_target)
    return room


def sample(image: np.ndarray, uv_px: np.ndarray) -> np.ndarray:
    """Return the pixel nearest to each point, for points of shape (..., 2)."""
    u, v = np.moveaxis(np.rint(uv_px.clip(0, np.array(image.shape[1::-1]) - 1)).astype(int), -1, 0)
    return image[v, u]
