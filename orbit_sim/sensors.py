"""The true navigation sensors: a gyro, a star tracker, and fixes of the target's pose."""

from collections import deque
from dataclasses import replace

import numpy as np

from gnc_core.chance import generator
from gnc_core.messages import Fix, Readings, State
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.rotations import from_rotvec, inverse, multiply, rotate
from gnc_navigation.settings import NavigationSettings

_OUTLIER = 30.0


class Sensors:
    """The gyro reads at every step, and the other two at the first step of each interval."""

    def __init__(
        self, settings: NavigationSettings, ephemeris: Ephemeris, target_radius_m: float, seed: int
    ) -> None:
        self._settings, self._ephemeris, self._radius_m = settings, ephemeris, target_radius_m
        self._rng = generator(seed, "sensors")
        self._bias_radps = self._rng.normal(0, settings.gyro_bias_radps, 3)
        self._q_gyro = np.array([0.0, 0, 0, 1])
        self._last: tuple[float, np.ndarray] | None = None
        self._interval = -1.0
        self._on_the_way: deque[Fix] = deque()

    def read(self, state: State) -> Readings:
        """Return what arrives at this step. Of two fixes that arrive together, one is lost."""
        settings, t_s = self._settings, state.t_s
        assert settings.interval_s
        q_eci_chaser = multiply(self._ephemeris.q_eci_hill(t_s), state.q_hill_chaser_xyzw)
        self._integrate(t_s, q_eci_chaser)
        noise_radps = self._rng.normal(0, settings.gyro_walks(1.0)[0], 3)
        omega_radps = state.omega_chaser_radps + self._bias_radps + noise_radps
        star = fix = None
        if (interval := t_s // settings.interval_s) > self._interval:
            self._interval = interval
            if (error := self._error(3)) is not None:
                star = multiply(q_eci_chaser, from_rotvec(settings.star_rad * error))
            start, end = settings.fix_outage_orbits or (0, 0)
            out = start <= t_s / self._ephemeris.period_s < end
            if (error := self._error(6)) is not None and not out:
                self._on_the_way.append(self._fix(state, error))
        while self._on_the_way and self._on_the_way[0].t_s + settings.fix_latency_s <= t_s:
            fix = self._on_the_way.popleft()
        return Readings(t_s, self._q_gyro.copy(), omega_radps, star, fix)

    def _integrate(self, t_s: float, q_eci_chaser: np.ndarray) -> None:
        if self._last:
            dt_s, turn = t_s - self._last[0], multiply(inverse(self._last[1]), q_eci_chaser)
            walk_rad, walk_radps = self._settings.gyro_walks(dt_s)
            error_rad = self._bias_radps * dt_s + self._rng.normal(0, walk_rad, 3)
            q = multiply(self._q_gyro, multiply(turn, from_rotvec(error_rad)))
            self._q_gyro = q / np.linalg.norm(q)
            self._bias_radps = self._bias_radps + self._rng.normal(0, walk_radps, 3)
        self._last = t_s, q_eci_chaser

    def _error(self, size: int) -> np.ndarray | None:
        """Return a reading's error in standard deviations, or None if the reading is lost."""
        lost, wild = self._rng.random(2) < [self._settings.dropout, self._settings.outliers]
        return None if lost else self._rng.normal(0, _OUTLIER if wild else 1, size)

    def _fix(self, state: State, error: np.ndarray) -> Fix:
        assert self._settings.fix_shape_deg
        q_chaser_hill = inverse(state.q_hill_chaser_xyzw)
        r_m = rotate(q_chaser_hill, -state.r_hill_m)
        range_m = np.linalg.norm(r_m)
        along = np.outer(r_m, r_m) / range_m**2
        shape_rad = np.radians(self._settings.fix_shape_deg) * range_m / self._radius_m
        bearing_rad = np.radians(self._settings.fix_bearing_deg)
        root = np.eye(6) * shape_rad
        root[:3, :3] = range_m * (shape_rad * along + bearing_rad * (np.eye(3) - along))
        error = root @ error
        q = multiply(from_rotvec(error[3:]), multiply(q_chaser_hill, state.q_hill_target_xyzw))
        return Fix(state.t_s, r_m + error[:3], q, root @ root)


def first_estimate(state: State, settings: NavigationSettings, tumbles: bool, seed: int) -> State:
    """Return the rough state that the approach hands over to the filter."""
    assert settings.start_position_m and settings.start_velocity_mps
    r, v, chaser, target, spin = generator(seed, "first estimate").normal(size=(5, 3))
    angle_rad = np.radians(settings.start_attitude_deg)
    q_hill_chaser = multiply(state.q_hill_chaser_xyzw, from_rotvec(angle_rad * chaser))
    v_hill_mps = state.state_hill[3:] + settings.start_velocity_mps * v
    spin_radps = np.radians(settings.start_tumble_degps) * tumbles * spin
    return replace(
        state,
        r_hill_m=state.r_hill_m + settings.start_position_m * r,
        q_hill_chaser_xyzw=q_hill_chaser,
        v_chaser_mps=rotate(inverse(q_hill_chaser), v_hill_mps),
        q_hill_target_xyzw=multiply(state.q_hill_target_xyzw, from_rotvec(angle_rad * target)),
        omega_target_radps=state.omega_target_radps + spin_radps,
    )
