"""The mid-rate choice: when to take the next frame, and in which attitude."""

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.clock import Clock
from gnc_core.messages import Path, Shot
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.rotations import cross, dot, multiply, rotate, shortest_arc, unit
from gnc_core.storage.compiled import compiled
from gnc_core.views import Views
from gnc_planning.context import Looks, Planner, PlanningContext
from gnc_planning.progress import Progress
from gnc_planning.slew import SlewLimits

SUN_MARGIN_RAD = np.radians(2)
"""Kept beyond the exclusion angle, for pointing error and the Sun's motion."""
MAX_AIMS = 48
_FRESH_VIEW_RAD = np.radians(0.64)
"""Frames are at least this far apart along the orbit: 10 s in LEO. Closer ones add nothing."""
_SCAN_PACES = 64
_CHOICES_PER_PACE, _CHOICES = 3, 30


def frame_pace_s(interval_s: float, ephemeris: Ephemeris, clock: Clock) -> float:
    """Return the least time between frames, for a camera that needs this interval."""
    return clock.ceil(max(interval_s, _FRESH_VIEW_RAD / ephemeris.turn_radps))


@compiled()
def best_aim(look: np.ndarray, gain: np.ndarray, aims: np.ndarray, min_cos: float) -> int:
    """Return the one of the rows `aims` that has the most gain within the cone around it."""
    best, most = -1, -1.0
    for aim in aims[:: 1 + len(aims) // MAX_AIMS]:
        total = 0.0
        for row in range(len(gain)):
            if dot(look[aim], look[row]) >= min_cos:
                total += gain[row]
        if total > most:
            best, most = aim, total
    return best


def _nearest_cos(turn: np.ndarray, start: np.ndarray, sun: np.ndarray) -> float:
    """Return the cosine of the least angle to the Sun as a turn carries a direction along."""
    rotvecs = np.linspace(0, 1, 33)[1:, None] * Rotation.from_quat(turn).as_rotvec()
    return float(np.max(Rotation.from_rotvec(rotvecs).apply(start) @ sun))


def around_sun(turn: np.ndarray, start: np.ndarray, sun: np.ndarray, min_rad: float) -> np.ndarray:
    """Return the turn, or a detour to the same end if it takes `start` within min_rad of the Sun.

    Any axis in the plane that bisects the start and the end joins them. About the one nearest the
    Sun, the angle to the Sun changes only one way, so the ends are its extremes.
    """
    end = rotate(turn, start)
    if _nearest_cos(turn, start, sun) <= max(np.cos(min_rad), start @ sun, end @ sun) + 1e-9:
        return turn
    chord = unit(end - start)
    axis = unit(sun - (sun @ chord) * chord)
    around = [unit(v - (v @ axis) * axis) for v in (start, end)]
    half_rad = np.arctan2(cross(around[0], around[1]) @ axis, around[0] @ around[1]) / 2
    return np.append(np.sin(half_rad) * axis, np.cos(half_rad))


class Aimer:
    """Finds the next stretch of the path that is worth a frame, and has the planner aim it."""

    def __init__(self, context: PlanningContext, planner: Planner, progress: Progress) -> None:
        self._context, self._planner, self._progress = context, planner, progress
        self._slews = SlewLimits.of(context.chaser, context.clock)
        self._boresight_chaser = context.scene.camera.boresight_chaser
        self.pace_s = frame_pace_s(context.frame_interval_s, context.ephemeris, context.clock)
        safety, self._aligns = context.safety, getattr(planner, "aligns_burns", False)
        self._planar = context.ephemeris.environment.planar
        self._aligns &= not self._planar
        excluded = safety.enforce and safety.sun_exclusion_deg > 0
        self._sun_rad = np.radians(safety.sun_exclusion_deg) + SUN_MARGIN_RAD if excluded else 0.0

    def next_shot(
        self, t_s: float, window_s: tuple[float, float], path: Path, q_eci_chaser: np.ndarray
    ) -> Shot | None:
        """Return a shot within the window, for a chaser at rest in this attitude from t_s."""
        frame = self._next_frame(t_s, window_s, path, q_eci_chaser)
        idle_s = frame.t_s - self._slews.duration_s(np.pi) if frame else window_s[1]
        turn = self._turn_for_burn(t_s, idle_s, path, q_eci_chaser) if self._aligns else None
        return turn or frame

    def _turn_for_burn(
        self, t_s: float, idle_s: float, path: Path, q_eci: np.ndarray
    ) -> Shot | None:
        """While the camera is idle, put a thruster axis along the next burn: it saves a third."""
        ephemeris = self._context.ephemeris
        coming = np.flatnonzero(path.accel_hill_mps2.any(axis=1) & (path.t_s > t_s))
        if not coming.size or path.t_s[coming[0] + 1] > idle_s or path.accel_at(t_s).any():
            return None
        burn_s, sun_eci = float(path.t_s[coming[0]]), ephemeris.sun_eci(t_s)
        burn_eci = ephemeris.R_eci_hill(burn_s).apply(unit(path.accel_hill_mps2[coming[0]]))
        axes_eci = Rotation.from_quat(q_eci).apply(np.r_[np.eye(3), -np.eye(3)])
        for axis_eci in axes_eci[np.argsort(-axes_eci @ burn_eci)[:3]]:
            turn = shortest_arc(axis_eci, burn_eci)
            in_time = self._slews.duration_s(2 * np.arccos(min(turn[3], 1))) <= burn_s - t_s
            nearest = _nearest_cos(turn, rotate(q_eci, self._boresight_chaser), sun_eci)
            if in_time and nearest <= np.cos(self._sun_rad):
                return Shot(t_s, burn_s, unit(multiply(turn, q_eci)), capture=False)
        return None

    def _next_frame(
        self, t_s: float, window_s: tuple[float, float], path: Path, q_eci_chaser: np.ndarray
    ) -> Shot | None:
        clock, last_s = self._context.clock, window_s[1]
        first_s = max(window_s[0], t_s + self._slews.duration_s(0.0))
        while first_s <= last_s:
            times_s = first_s + self.pace_s / _CHOICES_PER_PACE * np.arange(_CHOICES)
            times_s = np.unique(clock.ceil(times_s[times_s <= last_s]))
            if shot := self._shot(t_s, times_s, path, q_eci_chaser):
                return shot
            first_s = self._next_chance_s(times_s[-1] + self.pace_s, last_s, path)
        return None

    def _worthwhile(self, times_s: np.ndarray, path: Path) -> tuple[Views, np.ndarray]:
        context = self._context
        r_hill_m = context.motion.along(path, times_s)[:, :3]
        views = context.views(times_s, r_hill_m, self._progress.wanted, exact=True)
        nu = self._progress.expected(views)
        worthwhile = nu >= context.settings.min_nu / 2
        return views[worthwhile], nu[worthwhile]

    def _next_chance_s(self, first_s: float, last_s: float, path: Path) -> float:
        """Return the first time, a pace at a time, at which some POI is worth a frame."""
        all_s = np.arange(first_s, last_s, self.pace_s)
        for start in range(0, len(all_s), _SCAN_PACES):
            views, _ = self._worthwhile(all_s[start : start + _SCAN_PACES], path)
            if len(views):
                return float(all_s[start + views.sample[0]])
        return np.inf

    def _shot(self, t_s: float, times_s: np.ndarray, path: Path, q_eci: np.ndarray) -> Shot | None:
        ephemeris, boresight_eci = self._context.ephemeris, rotate(q_eci, self._boresight_chaser)
        views, nu = self._worthwhile(times_s, path)
        if not len(views):
            return None
        R_eci_target = (
            ephemeris.R_eci_hill(times_s) * ephemeris.R_hill_target(times_s)
        ).as_matrix()
        look_eci = np.einsum("ijk,ik->ij", R_eci_target[views.sample], -views.to_camera)
        sun_eci = ephemeris.sun_eci(float(times_s[0]))
        allowed = look_eci @ sun_eci <= np.cos(self._sun_rad)
        if self._planar:  # A yaw leaves the boresight at its own elevation.
            normal_eci = ephemeris.R_eci_hill(t_s).apply([0.0, 0.0, 1.0])
            apart_rad = np.arcsin(look_eci @ normal_eci) - np.arcsin(boresight_eci @ normal_eci)
            allowed &= np.cos(apart_rad) >= self._context.scene.camera.pinhole.cos_half_field
        while allowed.any():
            looks = Looks(
                now_s=t_s,
                boresight_eci=boresight_eci,
                pace_s=self.pace_s,
                t_s=times_s,
                starts=np.searchsorted(views.sample[allowed], np.arange(len(times_s) + 1)),
                poi_id=views.poi_id[allowed],
                look_eci=look_eci[allowed],
                nu=nu[allowed],
            )
            if (aim := self._planner.aim(looks)) is None:
                return None
            k, direction_eci = aim
            range_m = views.range_m[np.argmax(look_eci @ direction_eci - 2 * (views.sample != k))]
            turn = self._turn(q_eci, direction_eci * range_m, sun_eci)
            in_time = (
                self._slews.duration_s(2 * np.arccos(min(abs(turn[3]), 1))) <= times_s[k] - t_s
            )
            if in_time and rotate(turn, boresight_eci) @ sun_eci <= np.cos(self._sun_rad):
                return Shot(t_s, float(times_s[k]), unit(multiply(turn, q_eci)))
            allowed &= views.sample > k
        return None

    def _turn(self, q_eci: np.ndarray, offset_eci_m: np.ndarray, sun_eci: np.ndarray) -> np.ndarray:
        """Return the rotation, in inertial axes, that puts the boresight through this offset."""
        r_cam_m, boresight = self._context.scene.camera.r_cam_chaser_m, self._boresight_chaser
        along_m = r_cam_m @ boresight
        depth_m = np.sqrt(max(along_m**2 + offset_eci_m @ offset_eci_m - r_cam_m @ r_cam_m, 0))
        point_eci = rotate(q_eci, unit(r_cam_m + (depth_m - along_m) * boresight))
        if self._planar:
            R_eci_hill = self._context.ephemeris.R_eci_hill(0.0)
            x, y, _ = R_eci_hill.apply([point_eci, offset_eci_m], inverse=True).T
            yaw_rad = np.diff(np.arctan2(y, x))[0]
            return Rotation.from_rotvec(R_eci_hill.apply([0.0, 0.0, yaw_rad])).as_quat()
        turn = shortest_arc(point_eci, unit(offset_eci_m))
        return around_sun(turn, rotate(q_eci, boresight), sun_eci, self._sun_rad)
