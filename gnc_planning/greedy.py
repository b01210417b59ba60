"""The paper's planner: the best of a pool of passive relative orbits, by Eq. 6."""

from itertools import product

import numpy as np

from gnc_core.messages import Path
from gnc_core.rotations import dot
from gnc_core.storage.compiled import compiled
from gnc_planning.aiming import best_aim
from gnc_planning.context import Looks, PlanningContext
from gnc_planning.progress import Progress
from gnc_planning.slew import SlewLimits
from gnc_planning.transfer import closest_approach_m

_POOL_MARGIN = 0.06
"""In berths, beyond the nearest that a path may come."""
_FALLBACKS = 8
_PAIRS_PER_BATCH = 200_000


class GreedyPlanner:
    """Moves to the orbit on which one period would inspect the most POIs, whatever it costs."""

    safe_by_default = False
    least_accel = 2.5
    plans_for_area = True

    def __init__(self, context: PlanningContext) -> None:
        self._context, self._settings = context, context.settings.greedy
        self._slews = SlewLimits.of(context.chaser, context.clock)
        self._min_cos = context.scene.camera.pinhole.cos_half_field
        settings, radius_m = self._settings, context.berth_m
        self._shapes = np.array(
            [
                (a * radius_m, alpha, b * radius_m, alpha + lag)
                for a, b, alpha in product(
                    settings.radial_amplitudes,
                    settings.normal_amplitudes,
                    np.arange(settings.phases) * 2 * np.pi / settings.phases,
                )
                for lag in np.arange(4 if b else 1) * np.pi / 2
            ]
        )

    def route(
        self, t_s: float, path: Path, progress: Progress, fuel_mps: float
    ) -> tuple[list[Path], float]:
        """Return the orbits that beat the present one, best first, and when to choose again."""
        context, settings, motion = self._context, self._settings, self._context.motion
        period_s, clear_m = (
            motion.period_s,
            progress.safety.clear_m(context.scene.keep_out_radius_m),
        )
        arrive_s = context.clock.ceil(t_s + settings.transfer_orbits * period_s)
        again_s = max(arrive_s, t_s + settings.replan_orbits * period_s)
        left_s = context.ephemeris.duration_s - arrive_s
        safe = closest_approach_m(motion, path, t_s, again_s + period_s) >= clear_m
        if safe and left_s <= 0:
            return [], again_s

        pool = motion.closed_orbits(arrive_s, self._shapes)
        around_s = arrive_s + np.linspace(0, period_s, 120)
        range_m = np.linalg.norm(motion.coast(around_s, pool[:, None])[..., :3], axis=2)
        pool = pool[range_m.min(axis=1) >= clear_m + _POOL_MARGIN * context.berth_m]
        present = motion.constants(path.t_s[-1], path.state_hill[-1])
        rollout_s = arrive_s + np.linspace(
            0, np.clip(left_s, 0, period_s), settings.rollout_steps, endpoint=False
        )
        reward = self.rewards(rollout_s, np.r_[present[None], pool], progress)
        states = motion.coast(arrive_s, pool)
        distance_m = np.linalg.norm((states - motion.coast(arrive_s, present))[:, :3], axis=1)
        order = np.lexsort((distance_m, -reward[1:].round(1)))  # The nearest wins a tie.
        if safe:
            order = order[reward[1:][order] > reward[0] + settings.min_advantage]
        return [
            Path.coasting(t_s, arrive_s, state) for state in states[order[:_FALLBACKS]]
        ], again_s

    def aim(self, looks: Looks) -> tuple[int, np.ndarray] | None:
        """Return the soonest frame that is worth its cost, aimed where the reward is most."""
        sample = np.arange(len(looks.t_s)).repeat(np.diff(looks.starts))
        angle_rad = np.arccos(np.clip(looks.look_eci @ looks.boresight_eci, -1, 1))
        aims = np.flatnonzero(self._slews.duration_s(angle_rad) <= looks.t_s[sample] - looks.now_s)
        context = self._context
        gain = looks.nu * np.broadcast_to(context.poi_worth, len(context.scene.pois))[looks.poi_id]
        for k in np.unique(sample[aims]).tolist():
            first, last = looks.starts[k : k + 2]
            look, own = looks.look_eci[first:last], gain[first:last]
            aim = look[best_aim(look, own, aims[sample[aims] == k] - first, self._min_cos)]
            if own[look @ aim >= self._min_cos].sum() > context.frame_cost:
                return k, aim
        return None

    def rewards(self, t_s: np.ndarray, orbits: np.ndarray, progress: Progress) -> np.ndarray:
        """Return sum_j (1 - z_j) [1 - prod_k (1 - nu_jk)] for each orbit's constants."""
        context, wanted, rewards = self._context, progress.wanted, []
        batches = min(len(orbits), 1 + len(orbits) * len(t_s) * len(wanted) // _PAIRS_PER_BATCH)
        for batch in np.array_split(orbits, batches):
            views = context.views(t_s, context.motion.coast(t_s, batch[:, None])[..., :3], wanted)
            nu = progress.expected(views)
            useful = nu >= context.settings.min_nu / 2
            starts = np.searchsorted(views.sample[useful], np.arange(len(batch) * len(t_s) + 1))
            rewards.append(
                _roll_out(
                    starts,
                    len(t_s),
                    views.poi_id[useful],
                    views.to_camera[useful],
                    nu[useful],
                    len(context.scene.pois),
                    self._min_cos,
                )
            )
        return np.concatenate(rewards)


@compiled()
def _roll_out(
    starts: np.ndarray,
    steps: int,
    poi_id: np.ndarray,
    to_camera: np.ndarray,
    nu: np.ndarray,
    pois: int,
    min_cos: float,
) -> np.ndarray:
    """Point greedily at each step of each orbit. Sample s has the rows from starts[s]."""
    rewards = np.zeros(len(starts) // steps)
    for orbit in range(len(rewards)):
        missed = np.ones(pois)
        for sample in range(orbit * steps, (orbit + 1) * steps):
            first, last = starts[sample], starts[sample + 1]
            gain = np.array([nu[row] * missed[poi_id[row]] for row in range(first, last)])
            aim = first + best_aim(to_camera[first:last], gain, np.arange(last - first), min_cos)
            for row in range(first, last):
                if dot(to_camera[aim], to_camera[row]) >= min_cos:
                    rewards[orbit] += gain[row - first]
                    missed[poi_id[row]] -= gain[row - first]
    return rewards
