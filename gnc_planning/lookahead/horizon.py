"""Builds each planning problem from the mission's model and its progress."""

from typing import NamedTuple

import numpy as np

from gnc_core.chance import generator
from gnc_core.messages import Path
from gnc_planning.context import PlanningContext
from gnc_planning.lookahead.cost import NO_LIMIT, SAMPLES_PER_ORBIT, SLOT, Horizon
from gnc_planning.lookahead.coverage import Coverage, pack
from gnc_planning.lookahead.light import Light
from gnc_planning.progress import Progress
from inspection_scene.pois.lightable import find_lightable

_HORIZON_SAMPLES, _MAX_IMPULSE = 2 * SAMPLES_PER_ORBIT, 4.0
_PATH_MARGIN, _DRIFT_MARGIN = 0.04, 0.03  # In berths, for what happens between samples.
_KEEP_IN_SHARE, _SPEED_SHARE = 0.98, 0.95  # Of the monitor's limits, for the same reason.
_LEAST_RADIUS = 0.3  # In berths. A drift could pass a smaller sphere between two samples.
_NEARLY_DONE = 0.02  # Second looks wait until only this share of the POIs is left.
_ORBITS, _SHAPE_BOUNDS = 1000, ((1.1, 0, 0.5, 0), (1.7, 2 * np.pi, 2.3, 2 * np.pi))
_FLEETING_RAD = np.radians(20)  # With this turn in a sample, the camera cannot catch all it passes.
_AXIS_SHARES = [[1], [0.2], [1]]  # It is the radial and normal axes that keep a drift clear.


class _Stance(NamedTuple):
    """How far the plan relies on its forecast."""

    credit: tuple[float, ...]
    """As in `Horizon`. A single sample may be wrong about a POI, so full credit takes several."""
    light_share: float
    coverage_factor: float
    other_weight: float


_SURE = _Stance((0.75, 0.25), light_share=0.4, coverage_factor=1.0, other_weight=0.4)
_UNSURE = _Stance((0.4, 0.27, 0.17, 0.1, 0.06), 0.65, coverage_factor=3.0, other_weight=1.0)
"""For area, and once frames disappoint: more chances, in better light, and at more cost."""


class Horizons:
    """Keeps the tables that last from one problem to the next."""

    def __init__(self, context: PlanningContext) -> None:
        self._context, motion, radius_m = context, context.motion, context.berth_m
        self.speed_mps = radius_m * motion.mean_motion_radps
        self.sample_s = motion.period_s / SAMPLES_PER_ORBIT
        self._tumbling = context.ephemeris.turn_radps * self.sample_s > _FLEETING_RAD
        shapes = generator(context.seed, "orbits").uniform(*_SHAPE_BOUNDS, (_ORBITS, 4))
        self._shapes = shapes * [radius_m, 1, radius_m, 1]
        self._light = Light(context, self.sample_s)
        samples = self.samples_from(int(context.from_s / self.sample_s))
        self._coverage = Coverage(context, self._light.dim_suns(samples))
        self.lightable = find_lightable(context.scene, context.ephemeris).mask
        accel_mps2 = context.chaser.burn_accel_mps2
        self.longest_burn_s = min(self.sample_s, _MAX_IMPULSE * self.speed_mps / accel_mps2)

    def samples_from(self, first: int) -> np.ndarray:
        """Return a horizon's samples, counted from the mission's start."""
        last = int(self._context.last_checked_s / self.sample_s) + 2
        return np.arange(first, np.clip(last, first + SLOT, first + _HORIZON_SAMPLES))

    def slots(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the slots' indices and times. They never move, so the last plan stays safe."""
        slot_sample = np.flatnonzero(samples % SLOT == 1)
        return slot_sample, self._context.clock.nearest(samples[slot_sample] * self.sample_s)

    def at(self, start: Path, samples: np.ndarray, progress: Progress, fuel_mps: float) -> Horizon:
        """Return the problem of going on from a coast."""
        context, safety, (slot_sample, slot_s) = self._context, progress.safety, self.slots(samples)
        assert safety.position_error_m is not None and safety.velocity_error_mps is not None
        assert safety.keep_in_radius_m and safety.speed_limit_ps
        units = np.repeat([context.berth_m, self.speed_mps], 3)
        motion, radius_m, keep_out_m = context.motion, units[0], context.scene.keep_out_radius_m
        hopeful, due = np.zeros(len(self.lightable), bool), self.lightable & ~progress.inspected
        hopeful[progress.hopeful(start.stamp_s)] = True
        if np.mean(hopeful & due) > _NEARLY_DONE:
            hopeful &= ~progress.inspected  # Until then, second looks are taken only in passing.
        for poi_id in np.flatnonzero(hopeful & (progress.trust < 1)).tolist():
            self._coverage.forget(poi_id, progress.failed_views(poi_id))

        drifting = SAMPLES_PER_ORBIT + SLOT
        t_s = np.arange(samples[0], samples[-1] + drifting + 1) * self.sample_s
        phi = motion.phi(t_s) * units / units[:, None]
        unflow = motion.phi_inverse(slot_s) * units / units[:, None]
        later = slot_sample[:, None] + np.arange(drifting)
        pushed = (motion.drift(t_s)[later] - motion.drift(slot_s)[:, None]) / units[:, None]
        drift, response = phi[later, :3] @ pushed, phi[later, :3] @ unflow[:, None]
        model_error = context.ephemeris.environment.model_error
        fixed = response[..., :3] * safety.position_error_m / radius_m, drift[..., 1:] * model_error
        spread = np.concatenate([_ellipsoid(*fixed), _ellipsoid(response[..., 3:])], axis=2)
        R_target_hill = context.ephemeris.R_hill_target(t_s[: len(samples)]).inv().as_matrix()
        phi_target = R_target_hill @ phi[: len(samples), :3] * radius_m / keep_out_m
        stance = _UNSURE if progress.disappointed or context.patches else _SURE
        share = 1 / max(self.lightable.sum(), 1)
        speed_limit = _SPEED_SHARE * safety.speed_limit_ps / motion.mean_motion_radps
        return Horizon(
            start=motion.constants(start.stamp_s, start.state_hill[0]) / units,
            orbits=motion.closed_orbits(start.stamp_s, self._shapes) / units,
            slot_sample=slot_sample,
            kick=unflow[:, :, 3:].copy(),
            phi=_samples_last(phi, 0),
            phi_target=_samples_last(phi_target, 0),
            seen=self._coverage.seen,
            shells_per_log=self._coverage.shells_per_log,
            lit=pack(self._light.lit(samples, stance.light_share) & hopeful),
            credit=np.array(_UNSURE.credit if self._tumbling else stance.credit),
            lightable=pack(due),
            left=share * np.sum(due),
            share=share,
            other_weight=stance.other_weight,
            time_weight=context.settings.lookahead.time_weight,
            coverage_weight=context.settings.lookahead.coverage_weight * stance.coverage_factor,
            drift=_samples_last(drift.sum(axis=3), 1),
            drag=_samples_last(drift[..., 0] * max(safety.drag_error, model_error), 1),
            spread=_samples_last(spread, 1),
            passive=safety.passively_safe,
            keep_out=max(safety.clear_m(keep_out_m) / radius_m, _LEAST_RADIUS) + _PATH_MARGIN,
            keep_out_adrift=np.float32(max(keep_out_m / radius_m, _LEAST_RADIUS) + _DRIFT_MARGIN),
            velocity_error=safety.velocity_error_mps / self.speed_mps,
            thrust_error=safety.thrust_error,
            keep_in=_KEEP_IN_SHARE * safety.keep_in_radius_m / radius_m,
            keep_in_box=_KEEP_IN_SHARE * np.full(3, safety.keep_in_box_m or NO_LIMIT) / radius_m,
            speed_limit=speed_limit if safety.enforce else NO_LIMIT,
            max_impulse=self.longest_burn_s * context.chaser.burn_accel_mps2 / self.speed_mps,
            budget=min(fuel_mps / self.speed_mps, NO_LIMIT),
        )


def _samples_last(table: np.ndarray, axis: int) -> np.ndarray:
    return np.moveaxis(table, axis, -1).astype(np.float32, order="C")


def _ellipsoid(*errors: np.ndarray) -> np.ndarray:
    """Return xx, yy, zz and xy of an ellipsoid that holds any sum of the errors.

    Each error is a matrix of shape (..., 3, N) times a vector of length at most one.
    """
    sizes = [np.linalg.norm(e * _AXIS_SHARES, axis=(-2, -1), keepdims=True) + 1e-12 for e in errors]
    shape = sum(e @ e.swapaxes(-2, -1) * sum(sizes) / s for e, s in zip(errors, sizes, strict=True))
    return np.asarray(shape)[..., [0, 1, 2, 0], [0, 1, 2, 1]]
