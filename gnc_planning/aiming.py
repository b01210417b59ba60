"""The mid-rate choice: when to take the next frame, and which POI to point at."""

import numpy as np
from numba import njit

from gnc_core.camera import Pinhole
from gnc_core.messages import Path, Shot
from gnc_core.rotations import dot, inverse, multiply, rotate, shortest_arc, unit
from gnc_planning.context import PlanningContext
from gnc_planning.progress import Progress
from gnc_planning.slew import SlewLimits

_FRESH_VIEW_RAD = np.radians(0.64)
"""Frames are at least this far apart along the orbit: 10 s in LEO. Closer ones add nothing."""
_MAX_AIMS = 48


def cos_half_field(pinhole: Pinhole) -> float:
    """Return the cosine of the cone that stays inside the frame, with room for pointing error."""
    return float(np.cos(np.arctan(0.94 * pinhole.centre_px.min() / pinhole.focal_px)))


@njit(cache=True)
def best_aim(to_camera: np.ndarray, gain: np.ndarray, aims: np.ndarray, min_cos: float) -> int:
    """Return the one of the rows `aims` that has the most gain within the cone around it."""
    best, most = -1, -1.0
    for aim in aims[:: 1 + len(aims) // _MAX_AIMS]:
        total = 0.0
        for row in range(len(gain)):
            if dot(to_camera[aim], to_camera[row]) >= min_cos:
                total += gain[row]
        if total > most:
            best, most = aim, total
    return best


class Aimer:
    """Takes the first frame along the path that is worth taking, aimed for the most reward."""

    def __init__(self, context: PlanningContext) -> None:
        self._context = context
        self._slews = SlewLimits.of(context.chaser, context.clock)
        self._min_cos = cos_half_field(context.scene.camera.pinhole)
        self._boresight_chaser = context.scene.camera.boresight_chaser
        fresh_s = _FRESH_VIEW_RAD / context.ephemeris.turn_radps
        self.pace_s = context.clock.ceil(max(context.frame_interval_s, fresh_s))

    def next_shot(
        self,
        t_s: float,
        window_s: tuple[float, float],
        path: Path,
        q_eci_chaser: np.ndarray,
        progress: Progress,
    ) -> Shot | None:
        """Return a shot within the window, for a chaser at rest in this attitude from t_s."""
        context, wanted = self._context, progress.wanted
        first_s = context.clock.ceil(max(window_s[0], t_s + self._slews.duration_s(0.0)))
        boresight_eci, count = rotate(q_eci_chaser, self._boresight_chaser), 4
        while first_s <= window_s[1]:
            times_s = context.clock.nearest(first_s + self.pace_s * np.arange(count))
            times_s = times_s[times_s <= window_s[1]]
            first_s, count = first_s + count * self.pace_s, min(4 * count, 64)
            r_hill_m = context.motion.along(path, times_s)[:, :3]
            views = context.views(times_s, r_hill_m, wanted, exact=True)
            nu = progress.expected(views)
            worthwhile = np.flatnonzero(nu >= context.settings.min_nu)
            if not worthwhile.size:
                continue
            ephemeris, sample = context.ephemeris, views.sample[worthwhile]
            R_eci_target = ephemeris.R_eci_hill(times_s) * ephemeris.R_hill_target(times_s)
            look_eci = np.einsum(
                "ijk,ik->ij", R_eci_target.as_matrix()[sample], -views.to_camera[worthwhile]
            )
            angle_rad = np.arccos(np.clip(look_eci @ boresight_eci, -1, 1))
            aims = worthwhile[self._slews.duration_s(angle_rad) <= times_s[sample] - t_s]
            if not aims.size:
                continue
            k = views.sample[aims[0]]
            aims = aims[views.sample[aims] == k]
            start, end = np.searchsorted(views.sample, [k, k + 1])
            rows = slice(start, end)
            aim = start + best_aim(views.to_camera[rows], nu[rows], aims - start, self._min_cos)
            offset_m = R_eci_target[int(k)].apply(-views.to_camera[aim] * views.range_m[aim])
            return Shot(t_s, float(times_s[k]), self._pointing(q_eci_chaser, offset_m))
        return None

    def _pointing(self, q_eci_chaser: np.ndarray, offset_eci_m: np.ndarray) -> np.ndarray:
        """Return the nearest attitude whose boresight passes through a point at this offset."""
        r_cam_m, boresight = self._context.scene.camera.r_cam_chaser_m, self._boresight_chaser
        along_m = r_cam_m @ boresight
        depth_m = np.sqrt(max(along_m**2 + offset_eci_m @ offset_eci_m - r_cam_m @ r_cam_m, 0))
        point_chaser_m = r_cam_m + (depth_m - along_m) * boresight
        wanted_chaser = rotate(inverse(q_eci_chaser), unit(offset_eci_m))
        return unit(multiply(q_eci_chaser, shortest_arc(unit(point_chaser_m), wanted_chaser)))
