"""Sets up each planning problem, and turns the search's impulses into paths."""

from typing import NamedTuple

import numpy as np

from gnc_core.chance import generator
from gnc_core.errors import SolveError
from gnc_core.messages import Path
from gnc_planning.context import Looks, PlanningContext
from gnc_planning.lookahead.cost import SAMPLES_PER_ORBIT, SLOT, Horizon, follow, locate
from gnc_planning.lookahead.coverage import Coverage, pack, place_of, unpack
from gnc_planning.lookahead.light import Light
from gnc_planning.lookahead.pointing import first_frame
from gnc_planning.lookahead.search import search
from gnc_planning.progress import Progress
from gnc_planning.slew import SlewLimits
from gnc_planning.transfer import burn_path
from inspection_scene.pois.lightable import find_lightable

_HORIZON_SAMPLES = 2 * SAMPLES_PER_ORBIT
_MAX_IMPULSE = 4.0
_GOALS = 4
_PATH_MARGIN, _DRIFT_MARGIN = 0.04, 0.03
"""In berths, beyond what the monitor asks, for what happens between samples."""
_LEAST_RADIUS = 0.3
"""In berths. A drift could pass a smaller sphere between two samples."""
_NEARLY_DONE = 0.02
"""Second looks wait until only this share of the POIs is left."""
_SHAPE_BOUNDS = (1.1, 0, 0.5, 0), (1.7, 2 * np.pi, 2.3, 2 * np.pi)
_FLEETING_RAD = np.radians(20)
"""When the target turns this far in a sample, the camera cannot catch all that passes."""


class _Stance(NamedTuple):
    """How far the plan relies on its forecast."""

    credit: tuple[float, ...]
    """As in `Horizon`. A single sample may be wrong about a POI, so full credit takes several."""
    light_share: float
    coverage_factor: float
    other_weight: float


_SURE = _Stance((0.75, 0.25), 0.4, 1.0, 0.4)
_UNSURE = _Stance((0.4, 0.27, 0.17, 0.1, 0.06), 0.65, 3.0, 1.0)
"""Once frames disappoint: more chances, in better light, and at more cost."""


class LookaheadPlanner:
    """Weighs coverage, time and delta-v over the next two orbits, within the safety limits."""

    aligns_burns = True

    def __init__(self, context: PlanningContext) -> None:
        self._context, self._settings = context, context.settings.lookahead
        motion, radius_m = context.motion, context.berth_m
        self._speed_mps = radius_m * motion.mean_motion_radps
        self._units = np.repeat([radius_m, self._speed_mps], 3)
        self._sample_s = motion.period_s / SAMPLES_PER_ORBIT
        self._slews = SlewLimits.of(context.chaser, context.clock)
        self._min_cos = context.scene.camera.pinhole.cos_half_field
        self._tumbling = context.ephemeris.turn_radps * self._sample_s > _FLEETING_RAD
        shapes = generator(context.seed, "orbits").uniform(*_SHAPE_BOUNDS, (1000, 4))
        self._shapes = shapes * [radius_m, 1, radius_m, 1]
        self._light = Light(context, self._sample_s)
        self._coverage = Coverage(context, self._light.dim_suns(self._samples_from(0)))
        self._lightable = find_lightable(context.scene, context.ephemeris).mask
        longest_s = min(
            self._sample_s, _MAX_IMPULSE * self._speed_mps / context.chaser.burn_accel_mps2
        )
        self._max_impulse = longest_s * context.chaser.burn_accel_mps2 / self._speed_mps
        self._lead_s = longest_s / 2 + 3 * context.clock.step_s + context.clock.reaction_s
        self._chance_s, self._chances = np.zeros(1), np.zeros((1, len(self._lightable)))

    def route(
        self, t_s: float, path: Path, progress: Progress, fuel_mps: float
    ) -> tuple[list[Path], float]:
        """Return the best paths that the search finds, and when to plan again."""
        context, settings = self._context, self._settings
        if path.accel_at(t_s).any():
            return [], float(path.t_s[path.t_s > t_s][0])
        samples = self._samples_from(int(np.ceil((t_s + self._lead_s) / self._sample_s)))
        # Slots keep their places from plan to plan, so that the last plan stays as safe as it was.
        slot_sample = np.flatnonzero(samples % SLOT == 1)
        slot_s = context.clock.nearest(samples[slot_sample] * self._sample_s)
        again_s = slot_s[0] + settings.replan_orbits * context.motion.period_s - 2 * self._sample_s
        on_s, off_s, accel_mps2 = path.t_s[:-1], path.t_s[1:], path.accel_hill_mps2[:-1]
        ahead = (on_s >= t_s) & accel_mps2.any(axis=1)
        slot = np.abs(slot_s - (on_s + off_s)[ahead, None] / 2).argmin(axis=1)
        if np.any(slot_s[slot] > off_s[ahead]):  # A burn is about to start: plan after it.
            return [], float(off_s[ahead][0])
        dv = np.zeros((len(slot_s), 3))
        np.add.at(dv, slot, (accel_mps2 * (off_s - on_s)[:, None])[ahead] / self._speed_mps)

        start = Path.coasting(t_s, t_s, context.motion.along(path, np.array([t_s]))[0])
        horizon = self._horizon(start, samples, slot_sample, slot_s, progress, fuel_mps)
        steps = settings.search_steps // (3 if self._chance_s.size > 1 else 1)
        found = search(horizon, dv, steps, generator(context.seed, "lookahead", t_s))[:_GOALS]
        self._note_chances(horizon, samples, found[0] if found else dv)
        if not found:
            raise SolveError("The search found no path that keeps the safety constraints.")
        goals = [
            burn_path(
                context.motion,
                context.clock,
                context.chaser.burn_accel_mps2,
                start,
                slot_s[impulses.any(axis=1)],
                impulses[impulses.any(axis=1)] * self._speed_mps,
            )
            for impulses in found
        ]
        return goals, again_s

    def aim(self, looks: Looks) -> tuple[int, np.ndarray] | None:
        """Return the first of the best run of frames. A POI with few chances left is worth more."""
        chances = self._chances[
            min(int(self._chance_s.searchsorted(looks.t_s[0])), len(self._chances) - 1)
        ]
        worth = np.where(self._lightable, 1.0, 0.3) * (1 + 6 / (1 + chances))
        return first_frame(looks, worth, self._slews, self._min_cos)

    def _samples_from(self, first: int) -> np.ndarray:
        last = int(self._context.last_checked_s / self._sample_s) + 2
        return np.arange(first, np.clip(last, first + SLOT, first + _HORIZON_SAMPLES))

    def _note_chances(self, horizon: Horizon, samples: np.ndarray, dv: np.ndarray) -> None:
        """Count, from each sample, the samples in the next half orbit that offer each POI."""
        constants, r_target = (
            np.empty((len(dv) + 1, 6), np.float32),
            np.empty((3, len(samples)), np.float32),
        )
        follow(horizon, dv, constants)
        locate(horizon, dv, constants, r_target)
        places = [place_of(x, y, z, horizon.shells_per_log) for x, y, z in r_target.T]
        offered = unpack(horizon.seen[places] & horizon.lit, len(self._lightable))
        ahead = np.cumsum(offered[::-1], axis=0)[::-1]
        self._chance_s, self._chances = samples * self._sample_s, ahead.copy()
        self._chances[: -SAMPLES_PER_ORBIT // 2] -= ahead[SAMPLES_PER_ORBIT // 2 :]

    def _horizon(
        self,
        start: Path,
        samples: np.ndarray,
        slot_sample: np.ndarray,
        slot_s: np.ndarray,
        progress: Progress,
        fuel_mps: float,
    ) -> Horizon:
        context, settings, safety, units = (
            self._context,
            self._settings,
            progress.safety,
            self._units,
        )
        assert safety.position_error_m is not None and safety.velocity_error_mps is not None
        assert safety.keep_in_radius_m and safety.speed_limit_ps
        motion, radius_m, keep_out_m = context.motion, units[0], context.scene.keep_out_radius_m
        hopeful = np.zeros(len(self._lightable), bool)
        hopeful[progress.hopeful(start.stamp_s)] = True
        if np.mean(hopeful & self._lightable & ~progress.inspected) > _NEARLY_DONE:
            hopeful &= ~progress.inspected  # Until then, second looks are taken only in passing.
        for poi_id in np.flatnonzero(hopeful & (progress.trust < 1)).tolist():
            self._coverage.forget(poi_id, progress.failed_views(poi_id))

        drifting = SAMPLES_PER_ORBIT + SLOT
        t_s = np.arange(samples[0], samples[-1] + drifting + 1) * self._sample_s
        phi = motion.phi(t_s) * units / units[:, None]
        unflow = motion.phi_inverse(slot_s) * units / units[:, None]
        later = slot_sample[:, None] + np.arange(drifting)
        pushed = (motion.drift(t_s)[later] - motion.drift(slot_s)[:, None]) / units[:, None]
        drift, response = phi[later, :3] @ pushed, phi[later, :3] @ unflow[:, None]
        model_error = context.ephemeris.environment.model_error
        drag = drift[..., 0] * max(safety.drag_error, model_error)
        errors = [
            response[..., :3] * safety.position_error_m / radius_m,
            drift[..., 1:] * model_error,
        ]
        spread = np.concatenate([_ellipsoid(errors), _ellipsoid([response[..., 3:]])], axis=2)
        R_target_hill = context.ephemeris.R_hill_target(t_s[: len(samples)]).inv().as_matrix()
        stance = _UNSURE if progress.disappointed else _SURE
        share = 1 / max(self._lightable.sum(), 1)
        return Horizon(
            start=motion.constants(start.stamp_s, start.state_hill[0]) / units,
            orbits=motion.closed_orbits(start.stamp_s, self._shapes) / units,
            slot_sample=slot_sample,
            kick=unflow[:, :, 3:].copy(),
            phi=phi.transpose(1, 2, 0).astype(np.float32, order="C"),
            phi_target=(R_target_hill @ phi[: len(samples), :3] * radius_m / keep_out_m)
            .transpose(1, 2, 0)
            .astype(np.float32, order="C"),
            seen=self._coverage.seen,
            shells_per_log=self._coverage.shells_per_log,
            lit=pack(self._light.lit(samples, stance.light_share) & hopeful),
            credit=np.array(_UNSURE.credit if self._tumbling else stance.credit),
            lightable=pack(self._lightable & ~progress.inspected),
            left=share * np.sum(self._lightable & ~progress.inspected),
            share=share,
            other_weight=stance.other_weight,
            time_weight=settings.time_weight,
            coverage_weight=settings.coverage_weight * stance.coverage_factor,
            drift=drift.sum(axis=3).swapaxes(1, 2).astype(np.float32, order="C"),
            drag=drag.swapaxes(1, 2).astype(np.float32, order="C"),
            spread=spread.swapaxes(1, 2).astype(np.float32, order="C"),
            passive=safety.passively_safe,
            keep_out=max(safety.clear_m(keep_out_m) / radius_m, _LEAST_RADIUS) + _PATH_MARGIN,
            keep_out_adrift=np.float32(max(keep_out_m / radius_m, _LEAST_RADIUS) + _DRIFT_MARGIN),
            velocity_error=safety.velocity_error_mps / self._speed_mps,
            thrust_error=safety.thrust_error,
            keep_in=0.98 * safety.keep_in_radius_m / radius_m,
            keep_in_box=0.98 * np.array(safety.keep_in_box_m or (1e9, 1e9, 1e9)) / radius_m,
            speed_limit=0.95 * safety.speed_limit_ps / motion.mean_motion_radps
            if safety.enforce
            else 1e9,
            max_impulse=self._max_impulse,
            budget=min(fuel_mps / self._speed_mps, 1e9),
        )


def _ellipsoid(errors: list[np.ndarray]) -> np.ndarray:
    """Return xx, yy, zz and xy of an ellipsoid that holds any sum of the errors.

    Each error is a matrix of shape (..., 3, N) times a vector of length at most one. The shares
    favour the radial and normal axes, since it is those that keep a drifting chaser clear.
    """
    sizes = [
        np.linalg.norm(error * [[1], [0.2], [1]], axis=(-2, -1), keepdims=True) + 1e-12
        for error in errors
    ]
    shape = sum(
        error @ error.swapaxes(-2, -1) * sum(sizes) / size
        for error, size in zip(errors, sizes, strict=True)
    )
    return np.asarray(shape)[..., [0, 1, 2, 0], [0, 1, 2, 1]]
