"""A target with its POIs, and which of them a camera or the Sun can see."""

from copy import copy
from functools import cached_property

import numpy as np

from gnc_core.camera import Camera
from gnc_core.messages import State
from gnc_core.orbits import earth
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.parallel import in_threads
from gnc_core.storage.compiled import compiled
from gnc_core.views import FrameViews, Views
from inspection_scene.directions import CELLS, cell_of
from inspection_scene.limits import LimitSettings
from inspection_scene.model import Pois, TargetModel
from inspection_scene.rays import RayCaster


class Scene:
    """What planners and metrics know of the target."""

    def __init__(
        self,
        model: TargetModel,
        caster: RayCaster,
        pois: Pois,
        limits: LimitSettings,
        camera: Camera,
    ) -> None:
        assert limits.keep_out_radius_m and limits.max_range_m
        assert limits.feature_size_m and limits.patch_size_m
        self.model, self.caster, self.pois, self.camera = model, caster, pois, camera
        self.keep_out_radius_m, self.max_range_m = limits.keep_out_radius_m, limits.max_range_m
        self.feature_size_m, self.patch_size_m = limits.feature_size_m, limits.patch_size_m
        self.min_cos_view = float(np.cos(np.radians(limits.max_incidence_deg)))
        self._limits = limits
        self._origins_m = pois.r_target_m + caster.offset_m * pois.normal_target
        self.earth_target = np.zeros(3)
        """Where earthshine comes from, as `mean_earth` gives it. Zero is none."""

    def under(self, earth_target: np.ndarray) -> "Scene":
        """Return this scene with the Earth in its sky."""
        scene = copy(self)
        scene.earth_target = earth_target
        return scene

    def of(self, pois: Pois) -> "Scene":
        """Return this scene with other points as its POIs."""
        scene = Scene(self.model, self.caster, pois, self._limits, self.camera)
        return scene.under(self.earth_target)

    def clear(self, poi_id: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """Return whether each POI faces its direction with nothing in the way, by casting rays."""
        clear = np.einsum("ij,ij->i", self.pois.normal_target[poi_id], direction) > 0
        if clear.any():
            clear[clear] = ~self.caster.blocked(self._origins_m[poi_id[clear]], direction[clear])
        return clear

    @cached_property
    def clear_table(self) -> np.ndarray:
        """`clear` for every POI and every cell of `directions`, shape (POIs, cells).

        The camera and the Sun are both outside the target's bounding sphere, so this one table
        answers for both.
        """

        def row(origin_m: np.ndarray, normal: np.ndarray) -> np.ndarray:
            clear = CELLS @ normal > 0
            clear[clear] = ~self.caster.blocked(origin_m, CELLS.compress(clear, axis=0))
            return clear

        rows = in_threads(row, self._origins_m, self.pois.normal_target)
        return np.array(rows, bool).reshape(-1, len(CELLS))

    def views(
        self,
        r_cam_target_m: np.ndarray,
        sun_target: np.ndarray,
        sun_fraction: np.ndarray,
        poi_id: np.ndarray,
        exact: bool = False,
    ) -> Views:
        """Return the views of some POIs from N camera positions, wherever the camera points.

        The Sun is given for each position. Occlusion and shadow come from the table, or from
        rays if exact.
        """
        pois = self.pois
        sample, poi_id, range_m, to_camera = _facing(
            np.ascontiguousarray(r_cam_target_m),
            pois.r_target_m,
            pois.normal_target,
            poi_id,
            self.max_range_m,
            self.min_cos_view,
        )
        clear = self.clear if exact else self._clear_by_table
        seen = clear(poi_id, to_camera)
        if exact and np.any(np.linalg.norm(r_cam_target_m, axis=1) < self.model.radius_m):
            seen |= self.caster.first_hit(self._origins_m[poi_id], to_camera).distance_m > range_m
        return self.describe(
            sample[seen],
            poi_id[seen],
            range_m[seen],
            to_camera[seen],
            sun_target,
            sun_fraction,
            exact,
        )

    def describe(
        self,
        sample: np.ndarray,
        poi_id: np.ndarray,
        range_m: np.ndarray,
        to_camera: np.ndarray,
        sun_target: np.ndarray,
        sun_fraction: np.ndarray,
        exact: bool = False,
    ) -> Views:
        """Add the light to looks that are known to be unoccluded. The Sun is given per sample."""
        to_sun = sun_target[sample]
        return Views(
            sample=sample,
            poi_id=poi_id,
            class_id=self.pois.class_id[poi_id],
            range_m=range_m,
            normal=self.pois.normal_target[poi_id],
            to_camera=to_camera,
            to_sun=to_sun,
            sun_fraction=sun_fraction[sample],
            unshadowed=(self.clear if exact else self._clear_by_table)(poi_id, to_sun),
        )

    def _clear_by_table(self, poi_id: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return look_up(self.clear_table, poi_id, direction)

    def project(self, r_cam_target_m: np.ndarray, R_target_cam: np.ndarray) -> np.ndarray:
        """Return the pixel (u, v) of every POI, or NaN for one behind the camera."""
        return self.camera.pinhole.project((self.pois.r_target_m - r_cam_target_m) @ R_target_cam)

    def in_frame(self, state: State, ephemeris: Ephemeris) -> tuple[FrameViews, np.ndarray]:
        """Return the exact views of the POIs in the frame taken in a state, and their pixels."""
        t_s = np.array([state.t_s])
        light = ephemeris.sun_target(t_s), ephemeris.sun_fraction(t_s)
        return self.seen_from(*self.camera.pose_in_target(state), *light)

    def seen_from(
        self,
        r_cam_target_m: np.ndarray,
        R_target_cam: np.ndarray,
        sun_target: np.ndarray,
        sun_fraction: np.ndarray,
    ) -> tuple[FrameViews, np.ndarray]:
        """As `in_frame`, for a pose of the camera. The Sun has one row."""
        uv_px = self.project(r_cam_target_m, R_target_cam)
        inside = np.flatnonzero(self.camera.pinhole.contains(uv_px))
        views = self.views(r_cam_target_m[None], sun_target, sun_fraction, inside, exact=True)
        turns = np.broadcast_to(R_target_cam, (len(views), 3, 3))
        return FrameViews(**vars(views), R_target_cam=turns), uv_px[views.poi_id]

    def viewpoints(self, poi_id: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each table direction that a POI can be inspected from, and the least range.

        That is the range at which the line of sight leaves the keep-out sphere.
        """
        steep = CELLS @ self.pois.normal_target[poi_id] >= self.min_cos_view
        cells = CELLS.compress(self.clear_table[poi_id] & steep, axis=0)
        range_m = range_to_sphere_m(self.pois.r_target_m[poi_id], cells, self.keep_out_radius_m)
        near = range_m <= self.max_range_m
        return cells.compress(near, axis=0), range_m[near]


def range_to_sphere_m(r_m: np.ndarray, direction: np.ndarray, radius_m: float) -> np.ndarray:
    """Return how far rays from inside a sphere about the origin go before they leave it."""
    along_m = np.einsum("...i,...i", direction, r_m)
    return np.sqrt(along_m**2 + radius_m**2 - np.einsum("...i,...i", r_m, r_m)) - along_m


def mean_earth(ephemeris: Ephemeris) -> np.ndarray:
    """Return the mission's mean of the Earth's direction times sin^2 of its angular radius.

    It is in the target frame, so it is exact for a target that is fixed in the Hill frame.
    """
    t_s = np.linspace(0, ephemeris.duration_s, 50)
    r_m = np.array([ephemeris.lighting(t).r_earth_target_m for t in t_s])
    return (r_m * earth.RADIUS_M**2 / np.linalg.norm(r_m, axis=1, keepdims=True) ** 3).mean(axis=0)


@compiled()
def _facing(
    r_cam_m: np.ndarray,
    r_poi_m: np.ndarray,
    normal: np.ndarray,
    wanted: np.ndarray,
    max_range_m: float,
    min_cos: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """List the pairs of position and POI that are within the range and incidence limits."""
    most, count = len(r_cam_m) * len(wanted), 0
    sample, poi_id = np.empty(most, np.int64), np.empty(most, np.int64)
    range_m, to_camera = np.empty(most), np.empty((most, 3))
    for k in range(len(r_cam_m)):
        for j in wanted:
            x, y = r_cam_m[k, 0] - r_poi_m[j, 0], r_cam_m[k, 1] - r_poi_m[j, 1]
            z = r_cam_m[k, 2] - r_poi_m[j, 2]
            d = np.sqrt(x * x + y * y + z * z)
            height = x * normal[j, 0] + y * normal[j, 1] + z * normal[j, 2]
            if d <= max_range_m and height >= min_cos * d:
                sample[count], poi_id[count], range_m[count] = k, j, d
                to_camera[count, 0], to_camera[count, 1], to_camera[count, 2] = x / d, y / d, z / d
                count += 1
    return sample[:count], poi_id[:count], range_m[:count], to_camera[:count]


@compiled()
def look_up(table: np.ndarray, poi_id: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Return the entries of a table by POI and cell of `directions`."""
    entries = np.empty(len(poi_id), table.dtype)
    for i in range(len(poi_id)):
        entries[i] = table[poi_id[i], cell_of(direction[i, 0], direction[i, 1], direction[i, 2])]
    return entries
