"""The way out: one last burn, after which free drift stays clear of the target."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gnc_core.clock import Clock
from gnc_core.messages import Path, State
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_planning.safety.confidence import distrust
from gnc_planning.safety.fuel import FuelGauge
from gnc_planning.safety.monitor import BURN_MEMORY_ORBITS, Monitor
from gnc_planning.safety.settings import SafetySettings, error_bounds
from inspection_scene.rays import cone_directions

_SLOTS_PER_ORBIT = 24
_DIRECTIONS = np.r_[[[0, 1, 0], [0, -1, 0]], cone_directions(60, np.pi)]
_BURNS = np.r_[np.zeros((1, 3)), np.kron(np.geomspace(0.02, 5, 17)[:, None], _DIRECTIONS)]
"""In n B, or in more where the errors or the speed are large beside that."""
_WAITING_COST = 0.3
"""Of each orbit before the burn, in n B."""
_LONGEST_BURN_ORBITS = 1 / 8
_LATEST_ORBITS = 1.5
"""No burn starts later than this after the inspection has ended."""
_TRIES = 4
_BATCH, _MOST_CHECKS = 256, 200
_CUT_SHORT = (0.15, 0.3, 0.5, 0.75, 1.0)
"""Shares of a burn from which drift is tried, before the monitor's slower check of all of it."""
_GROWTH = 1.4
"""An estimate's errors may grow by this much before it is checked after the burn."""


class Departure:
    """Plans the burn, and plans another if the estimate after it is not clear."""

    def __init__(
        self,
        motion: RelativeMotion,
        clock: Clock,
        monitor: Monitor,
        fuel: FuelGauge,
        max_accel_mps2: float,
    ) -> None:
        self._motion, self._clock, self._monitor, self._fuel = motion, clock, monitor, fuel
        self._max_accel_mps2, self._settle_s = max_accel_mps2, BURN_MEMORY_ORBITS * motion.period_s
        self._tries, self._latest_s = 0, np.inf
        self._burn_s = self._check_s = -np.inf

    def step(self, state: State, path: Path, now_s: float) -> tuple[Path, float, str]:
        """Return the path, when the mission may end, and a note if something went wrong."""
        t_s, safety, period_s = state.t_s, self._monitor.safety, self._motion.period_s
        start_s = self._clock.ceil(now_s + self._clock.reaction_s)
        self._latest_s = min(self._latest_s, start_s + _LATEST_ORBITS * period_s)
        # Waiting for a cheaper burn would only let the errors grow.
        hurried = bool(distrust(state, path, safety, period_s, 1.0))
        if t_s < self._check_s and not (hurried and start_s < self._burn_s):
            return path, self._check_s, ""
        if not safety.clear_orbits or self._is_clear(state):
            return path, t_s, ""
        if self._tries == _TRIES:
            return path, t_s, f"After {_TRIES} burns, the estimate is still not surely clear."
        self._fuel.fly(path, t_s)
        self._tries += 1
        slot_s = np.array([start_s]) if hurried else self._slots(state, path, start_s)
        burns = self._burns(state, path, slot_s)
        for way, after, note in self._fallbacks(state):
            if found := self._first_safe(t_s, path, burns, way, after):
                self._burn_s, end_s = found.t_s[-2:]
                self._check_s = self._clock.ceil(end_s + self._settle_s)
                return found, self._check_s, note
        return path, t_s, "No burn was found that leaves the chaser clear."

    def _is_clear(self, state: State) -> bool:
        t_s, safety = np.array([state.t_s]), self._monitor.safety.widened(state)
        orbits = self._monitor.safe_orbits(t_s, state.state_hill[None], safety.errors(0 * t_s))
        return orbits[0] >= safety.clear_orbits

    def _slots(self, state: State, path: Path, start_s: float) -> np.ndarray:
        """Return the times for a burn over the next orbit, as far as the path stays safe."""
        period_s, safety = self._motion.period_s, self._monitor.safety.widened(state)
        slot_s = self._clock.ceil(start_s + period_s * np.arange(0, 1, 1 / _SLOTS_PER_ORBIT))
        for k in range(1, len(slot_s)):
            if slot_s[k] > self._latest_s or self._monitor.objection(
                path, slot_s[k - 1], slot_s[k], safety
            ):
                return slot_s[:k]
        return slot_s

    def _fallbacks(self, state: State) -> Iterator[tuple[SafetySettings, SafetySettings, str]]:
        """Yield the constraints on the way and after it, giving up what matters least first."""
        safety = self._monitor.safety
        if state.covariance is not None:  # An error of attitude misdirects the burn.
            thrust_error = safety.thrust_error + error_bounds(state)[2]
            safety = safety.model_copy(update={"thrust_error": thrust_error})
        assert safety.position_error_m is not None and safety.velocity_error_mps is not None
        # Tracking errors move the estimate, which must then still be clear with its own.
        after = safety.widened(state, _GROWTH).plus(
            safety.position_error_m, safety.velocity_error_mps
        )
        way = safety.widened(state)
        yield way, after, ""
        if way.passively_safe:
            yield (
                way.scaled(0).model_copy(update={"tracking_error_m": way.tracking_error_m}),
                after,
                "",
            )
        if way.enforce:
            way = way.model_copy(update={"enforce": False})
            yield way, after, "Leaving by a path that keeps only the keep-out margin."
        for share in (0.6, 0.3, 0.0):
            note = f"Leaving by a path that allows for only {share:.0%} of the errors."
            yield way.scaled(share), after.scaled(share), note
        for orbits in safety.clear_orbits / np.array([2, 5, 15]):
            briefly = after.scaled(0).model_copy(update={"clear_orbits": orbits})
            yield way.scaled(0), briefly, f"Leaving by a path that is clear for {orbits:g} orbits."

    def _burns(self, state: State, path: Path, slot_s: np.ndarray) -> "_Burns":
        """Return every burn at every slot, the cheapest first.

        Any that the budget cannot pay for come last, as safety comes before the budget.
        """
        motion, clock, safety = self._motion, self._clock, self._monitor.safety.widened(state)
        assert safety.berth_m and safety.velocity_error_mps is not None
        t_s, orbit_mps = state.t_s, motion.mean_motion_radps * safety.berth_m
        speed_mps = max(
            orbit_mps, 5 * safety.velocity_error_mps, np.linalg.norm(state.v_chaser_mps) / 4
        )
        slot, burn = np.indices((len(slot_s), len(_BURNS))).reshape(2, -1)
        on_s, dv_mps = slot_s[slot], _BURNS[burn] * motion.axes * speed_mps
        span_s = clock.ceil(np.maximum(np.abs(dv_mps).max(1) / self._max_accel_mps2, clock.step_s))
        fuel_mps = np.linalg.norm(dv_mps, axis=1) + path.burned_mps(t_s, on_s)
        cost = fuel_mps / speed_mps + _WAITING_COST * slot / _SLOTS_PER_ORBIT
        over = fuel_mps > self._fuel.for_leaving_mps(on_s + span_s + self._settle_s)
        order = np.lexsort((cost, over))
        before = motion.along(path, slot_s)[slot]
        burns = _Burns(on_s, clock.nearest(on_s + span_s), before, dv_mps / span_s[:, None])
        return burns[order[span_s[order] <= _LONGEST_BURN_ORBITS * motion.period_s]]

    def _first_safe(
        self, t_s: float, path: Path, burns: "_Burns", way: SafetySettings, after: SafetySettings
    ) -> Path | None:
        """Return the path up to the first of the burns that is safe, and then that burn."""
        monitor, motion, checks = self._monitor, self._motion, 0
        for first in range(0, len(burns.on_s), _BATCH):
            batch = burns[first : first + _BATCH]
            for share in _CUT_SHORT if way.passively_safe else ():
                cut_s = batch.on_s + share * (batch.off_s - batch.on_s)
                errors = way.errors(share * batch.size_mps)
                batch = batch[~monitor.plainly_unsafe(cut_s, batch.at(motion, cut_s), errors, 1)]
            end_s = batch.off_s + self._settle_s
            drifts = end_s, batch.at(motion, end_s), after.errors(batch.size_mps)
            for k in np.flatnonzero(~monitor.plainly_unsafe(*drifts, after.clear_orbits)):
                if monitor.safe_orbits(*(part[[k]] for part in drifts))[0] < after.clear_orbits:
                    continue
                burn, kept = batch[k : k + 1], path.t_s < batch.on_s[k]
                found = Path(
                    t_s,
                    np.r_[path.t_s[kept], burn.on_s, burn.off_s],
                    np.r_[path.state_hill[kept], burn.before, burn.at(motion, burn.off_s)],
                    np.r_[path.accel_hill_mps2[kept], burn.accel_mps2, np.zeros((1, 3))],
                )
                if not monitor.objection(found, batch.on_s[k], end_s[k], way):
                    return found
                if (checks := checks + 1) == _MOST_CHECKS:
                    return None
        return None


@dataclass(frozen=True, eq=False)
class _Burns:
    """Steady burns, a row each, with the Hill state before each."""

    on_s: np.ndarray
    off_s: np.ndarray
    before: np.ndarray
    accel_mps2: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "_Burns":
        return _Burns(*(column[rows] for column in vars(self).values()))

    @property
    def size_mps(self) -> np.ndarray:
        return np.linalg.norm(self.accel_mps2, axis=1) * (self.off_s - self.on_s)

    def at(self, motion: RelativeMotion, t_s: np.ndarray) -> np.ndarray:
        """Return the state at a time during or after each burn."""
        change = motion.burn(self.on_s, np.minimum(t_s, self.off_s), self.accel_mps2)
        return motion.coast(t_s, motion.constants(self.on_s, self.before) + change)
