"""Starts each search from the last plan, and turns its impulses into paths."""

import numpy as np

from gnc_core.chance import generator
from gnc_core.errors import SolveError
from gnc_core.messages import Path
from gnc_planning.context import Looks, PlanningContext
from gnc_planning.lookahead.cost import SAMPLES_PER_ORBIT, Horizon, follow, locate
from gnc_planning.lookahead.coverage import place_of, unpack
from gnc_planning.lookahead.horizon import Horizons
from gnc_planning.lookahead.pointing import first_frame
from gnc_planning.lookahead.search import search
from gnc_planning.progress import Progress
from gnc_planning.slew import SlewLimits
from gnc_planning.transfer import burn_path

_GOALS = 4  # The monitor may refuse the best.
_WARM_SAVING = 3  # A search that starts from the last plan needs this many times fewer steps.
_AREA_SAVING = 5  # More steps would fit the path to this draw of patches, and check no more area.
_LEAD_STEPS, _EARLY = 3, 2  # Steps and samples by which a plan comes before its first burn.
_UNLIGHTABLE_WORTH, _LAST_CHANCE_BONUS = 0.3, 6  # In a frame, beside an ordinary POI's worth.


class LookaheadPlanner:
    """Weighs coverage, time and delta-v over the next two orbits, within the safety limits."""

    aligns_burns = True
    plans_for_area = True

    def __init__(self, context: PlanningContext) -> None:
        self._context, self._horizons, clock = context, Horizons(context), context.clock
        self._slews = SlewLimits.of(context.chaser, clock)
        self._min_cos = context.scene.camera.pinhole.cos_half_field
        half_burn_s = self._horizons.longest_burn_s / 2
        self._lead_s = half_burn_s + _LEAD_STEPS * clock.step_s + clock.reaction_s
        self._chance_s, self._chances = np.zeros(1), np.zeros((1, len(context.scene.pois)))

    def route(
        self, t_s: float, path: Path, progress: Progress, fuel_mps: float
    ) -> tuple[list[Path], float]:
        """Return the best paths that the search finds, and when to plan again."""
        context, horizons, motion = self._context, self._horizons, self._context.motion
        settings, sample_s = context.settings.lookahead, horizons.sample_s
        if path.accel_at(t_s).any():
            return [], float(path.t_s[path.t_s > t_s][0])
        samples = horizons.samples_from(int(np.ceil((t_s + self._lead_s) / sample_s)))
        _, slot_s = horizons.slots(samples)
        on_s, off_s, accel_mps2 = path.t_s[:-1], path.t_s[1:], path.accel_hill_mps2[:-1]
        ahead = (on_s >= t_s) & accel_mps2.any(axis=1)
        slot = np.abs(slot_s - (on_s + off_s)[ahead, None] / 2).argmin(axis=1)
        if np.any(slot_s[slot] > off_s[ahead]):  # A burn is about to start: plan after it.
            return [], float(off_s[ahead][0])
        dv = np.zeros((len(slot_s), 3))
        np.add.at(dv, slot, (accel_mps2 * (off_s - on_s)[:, None])[ahead] / horizons.speed_mps)

        start = Path.coasting(t_s, t_s, motion.along(path, np.array([t_s]))[0])
        horizon = horizons.at(start, samples, progress, fuel_mps)
        saving = _AREA_SAVING if context.patches else _WARM_SAVING if self._chance_s.size > 1 else 1
        steps = settings.search_steps // saving
        found = search(horizon, dv, steps, generator(context.seed, "lookahead", t_s))[:_GOALS]
        self._note_chances(horizon, samples, found[0] if found else dv)
        if not found:
            raise SolveError("The search found no path that keeps the safety constraints.")
        burns = [(slot_s[dv.any(axis=1)], dv[dv.any(axis=1)] * horizons.speed_mps) for dv in found]
        most_mps2 = context.chaser.burn_accel_mps2
        goals = [burn_path(motion, context.clock, most_mps2, start, *burn) for burn in burns]
        return goals, slot_s[0] + settings.replan_orbits * motion.period_s - _EARLY * sample_s

    def aim(self, looks: Looks) -> tuple[int, np.ndarray] | None:
        """Return the first of the best run of frames. A POI with few chances left is worth more."""
        sample = min(int(self._chance_s.searchsorted(looks.t_s[0])), len(self._chances) - 1)
        urgency = 1 + _LAST_CHANCE_BONUS / (1 + self._chances[sample])
        worth = np.where(self._horizons.lightable, 1.0, _UNLIGHTABLE_WORTH) * urgency
        worth *= self._context.poi_worth
        return first_frame(looks, worth, self._slews, self._min_cos, self._context.frame_cost)

    def _note_chances(self, horizon: Horizon, samples: np.ndarray, dv: np.ndarray) -> None:
        """Count, from each sample, the samples in the next half orbit that offer each POI."""
        constants = np.empty((len(dv) + 1, 6), np.float32)
        r_target = np.empty((3, len(samples)), np.float32)
        follow(horizon, dv, constants)
        locate(horizon, dv, constants, r_target)
        places = [place_of(x, y, z, horizon.shells_per_log) for x, y, z in r_target.T]
        offered = unpack(horizon.seen[places] & horizon.lit, len(self._context.scene.pois))
        ahead = np.cumsum(offered[::-1], axis=0)[::-1]
        self._chance_s, self._chances = samples * self._horizons.sample_s, ahead.copy()
        self._chances[: -SAMPLES_PER_ORBIT // 2] -= ahead[SAMPLES_PER_ORBIT // 2 :]
