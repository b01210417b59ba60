"""The way out: one last burn, after which free drift stays clear of the target."""

from collections.abc import Iterator

import numpy as np

from gnc_core.clock import Clock
from gnc_core.messages import Path, State
from gnc_core.relative_motion import RelativeMotion
from gnc_planning.confidence import distrust
from gnc_planning.fuel import FuelGauge
from gnc_planning.monitor import BURN_MEMORY_ORBITS, Monitor
from gnc_planning.safety import SafetySettings, error_bounds
from inspection_scene.rays import cone_directions

_SLOTS_PER_ORBIT = 24
_DIRECTIONS = np.r_[[[0, 1, 0], [0, -1, 0]], cone_directions(60, np.pi)]
_BURNS = np.r_[np.zeros((1, 3)), np.kron(np.geomspace(0.02, 5, 17)[:, None], _DIRECTIONS)]
"""In n B."""
_WAITING_COST = 0.3
"""Of each orbit before the burn, in n B."""
_LONGEST_BURN_ORBITS = 1 / 8
_LATEST_ORBITS = 1.5
"""No burn starts later than this after the inspection has ended."""
_TRIES = 4
_BATCH, _MOST_CHECKS = 512, 100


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
        if not safety.clear_orbits or self._is_clear(state, path) or self._tries == _TRIES:
            return path, t_s, ""
        self._fuel.fly(path, t_s)
        self._tries += 1
        slot_s = np.array([start_s]) if hurried else self._slots(state, path, start_s)
        for limits, note in self._fallbacks(state):
            if found := self._cheapest(state, path, slot_s, limits):
                self._burn_s, end_s = found.t_s[-2:]
                self._check_s = self._clock.ceil(end_s + self._settle_s)
                return found, self._check_s, note
        return path, t_s, "No burn was found that leaves the chaser clear."

    def _is_clear(self, state: State, path: Path) -> bool:
        t_s, safety = np.array([state.t_s]), self._monitor.safety.widened(state)
        errors = safety.errors(0 * t_s)
        orbits = self._monitor.safe_orbits(t_s, state.state_hill[None], errors)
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

    def _fallbacks(self, state: State) -> Iterator[tuple[SafetySettings, str]]:
        """Yield the constraints to leave within, giving up what matters least first."""
        safety = self._monitor.safety
        if state.covariance is not None:  # An error of attitude misdirects the burn.
            thrust_error = safety.thrust_error + error_bounds(state)[2]
            safety = safety.model_copy(update={"thrust_error": thrust_error})
        yield safety.widened(state), ""
        loose = safety.model_copy(update={"enforce": False})
        if safety.enforce:
            yield loose.widened(state), "Leaving by a path that keeps only the keep-out margin."
        for share in (0.5, 0.25, 0.0) if state.covariance is not None else ():
            note = f"Leaving by a path that allows for only {share:.0%} of the estimate's errors."
            yield loose.widened(state, share), note

    def _cheapest(
        self, state: State, path: Path, slot_s: np.ndarray, limits: SafetySettings
    ) -> Path | None:
        """Return the path up to a slot, and then the burn that costs least, if any is safe.

        Safety comes before the budget: a burn that is over it is only the last choice.
        """
        motion, clock, monitor = self._motion, self._clock, self._monitor
        assert limits.berth_m
        speed_mps = motion.mean_motion_radps * limits.berth_m
        slot, burn = np.indices((len(slot_s), len(_BURNS))).reshape(2, -1)
        on_s, dv_mps = slot_s[slot], _BURNS[burn] * motion.axes * speed_mps
        span_s = clock.ceil(np.maximum(np.abs(dv_mps).max(1) / self._max_accel_mps2, clock.step_s))
        off_s, size_mps = clock.nearest(on_s + span_s), np.linalg.norm(dv_mps, axis=1)
        fuel_mps = size_mps + path.burned_mps(state.t_s, on_s)
        cost = fuel_mps / speed_mps + _WAITING_COST * slot / _SLOTS_PER_ORBIT
        order = np.lexsort((cost, fuel_mps > self._fuel.for_leaving_mps(off_s + self._settle_s)))
        order = order[span_s[order] <= _LONGEST_BURN_ORBITS * motion.period_s]
        before, checks = motion.along(path, slot_s), 0
        for batch in np.split(order, np.arange(_BATCH, len(order), _BATCH)):
            accel_mps2 = dv_mps[batch] / span_s[batch, None]
            constants = motion.constants(on_s[batch], before[slot[batch]])
            constants += motion.burn(on_s[batch], off_s[batch], accel_mps2)
            end_s = off_s[batch] + self._settle_s
            # Tracking errors move the estimate, which must then still be clear with its own.
            errors = limits.errors(size_mps[batch]) + monitor.safety.errors(0 * end_s)
            orbits = monitor.safe_orbits(end_s, motion.coast(end_s, constants), errors)
            for row in np.flatnonzero(orbits >= limits.clear_orbits):
                k, kept = batch[row], path.t_s < on_s[batch[row]]
                found = Path(
                    state.t_s,
                    np.r_[path.t_s[kept], on_s[k], off_s[k]],
                    np.r_[
                        path.state_hill[kept],
                        [before[slot[k]], motion.coast(off_s[k], constants[row])],
                    ],
                    np.r_[path.accel_hill_mps2[kept], [accel_mps2[row], np.zeros(3)]],
                )
                if not monitor.objection(found, on_s[k], end_s[row], limits):
                    return found
                if (checks := checks + 1) == _MOST_CHECKS:
                    return None
        return None
