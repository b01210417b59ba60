"""An independent check of every plan. It has its own dynamics, and imports no planner."""

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.messages import Path, Slew
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_planning.safety.free_drift import FreeDrift
from gnc_planning.safety.settings import SafetySettings

_CONSISTENCY = 0.002
_GLANCE_ROWS = 11
FOLLOWED_ORBITS = 15.0
"""A last drift is followed this long, or for `safety.clear_orbits` if that is longer."""
BURN_MEMORY_ORBITS = 1 / 24
"""How long the thrust controller takes to remove a burn's error."""


class Monitor:
    """Gives the margin of each constraint: what is left before it is broken.

    A method that takes `safety` allows for its errors, which an estimate may have widened.
    """

    def __init__(
        self,
        safety: SafetySettings,
        ephemeris: Ephemeris,
        keep_out_m: float,
        max_accel_mps2: float,
        boresight_chaser: np.ndarray,
    ) -> None:
        self.safety, self._ephemeris, self.keep_out_m = safety, ephemeris, keep_out_m
        self._max_accel_mps2, self._boresight_chaser = max_accel_mps2, boresight_chaser
        self._orbits = max(safety.clear_orbits, FOLLOWED_ORBITS)
        self._drift = FreeDrift(ephemeris, safety.drag_error, self._orbits)

    def objection(
        self, path: Path, start_s: float, end_s: float, safety: SafetySettings | None = None
    ) -> str:
        """Return why a path must not be flown between two times, or nothing."""
        if not (np.isfinite(path.state_hill).all() and np.isfinite(path.accel_hill_mps2).all()):
            return "it is not finite"
        if np.abs(path.accel_hill_mps2).max() > self._max_accel_mps2:
            return "it needs more thrust than there is"
        if path.accel_hill_mps2[-1].any():
            return "it does not end in a coast"
        reached = self._drift.controlled(path, np.arange(len(path.t_s) - 1), path.t_s[1:])
        if np.any(self.gap(reached, path.state_hill[1:]) > 1):
            return "it does not follow from its burns"
        safety, end_s = safety or self.safety, max(start_s, end_s)
        assert safety.tracking_error_m is not None
        grid_s = np.arange(start_s, end_s, self._ephemeris.step_s)
        t_s = np.unique(np.r_[grid_s, end_s, np.clip(path.t_s, start_s, end_s)])
        states = self.states(path, t_s)
        margins = self.margins(states)
        margins["keep_out_m"] -= safety.tracking_error_m
        if safety.passively_safe:
            burned_mps = path.burned_mps(t_s - BURN_MEMORY_ORBITS * self._ephemeris.period_s, t_s)
            margins["passive_m"] = self.passive_margin_m(t_s, states, safety.errors(burned_mps))
        enforced = margins if safety.enforce else {"keep_out_m": margins["keep_out_m"]}
        if safety.keep_in_box_m:
            enforced["keep_in_box_m"] = float(np.min(safety.keep_in_box_m - np.abs(states[:, :3])))
        broken = [f"{name} would be {left:.3g}" for name, left in enforced.items() if not left >= 0]
        return f"the margin {' and '.join(broken)}" if broken else ""

    def slew_objection(self, slew: Slew) -> str:
        """Return why a slew must not be flown, or nothing."""
        if self.safety.enforce and not self.sun_margin_deg(slew.t_s, slew.q_eci_chaser_xyzw) >= 0:
            return "the camera would pass too near the Sun"
        return ""

    def gap(self, state_a: np.ndarray, state_b: np.ndarray) -> np.ndarray:
        """Return how far apart states are, where 1 is the most that counts as the same state."""
        assert self.safety.berth_m
        scale = np.repeat([1, self._ephemeris.mean_motion_radps], 3) * self.safety.berth_m
        return np.abs((state_a - state_b) / scale).max(axis=-1) / _CONSISTENCY

    def states(self, path: Path, t_s: np.ndarray) -> np.ndarray:
        """Return the states on a path."""
        knot = np.maximum(path.t_s.searchsorted(t_s, "right") - 1, 0)
        return self._drift.controlled(path, knot, t_s)

    def margins(self, states: np.ndarray) -> dict[str, float]:
        """Return the worst margins over a run of states, and the straight lines between them."""
        safety, r_m = self.safety, states[:, :3]
        assert safety.keep_in_radius_m and safety.speed_limit_ps
        range_m, speed_mps = np.linalg.norm(r_m, axis=1), np.linalg.norm(states[:, 3:], axis=1)
        chords_m = np.r_[np.linalg.norm(np.diff(r_m, axis=0), axis=1), 0]
        nearest_m = np.minimum(range_m, np.r_[range_m[1:], np.inf]) ** 2 - chords_m**2 / 4
        return {
            "keep_out_m": float(np.sqrt(max(nearest_m.min(), 0)) - self.keep_out_m),
            "keep_in_m": float(safety.keep_in_radius_m - range_m.max()),
            "speed_mps": float(np.min(safety.speed_limit_ps * range_m - speed_mps)),
        }

    def passive_margin_m(
        self,
        t_s: np.ndarray,
        states: np.ndarray,
        errors: np.ndarray | float = 0.0,
        orbits: float = 1.0,
    ) -> float:
        """Return how far free drift from a run of states stays outside the sphere.

        That is with drag and solar pressure at the worst of their errors, and with each state
        wrong by up to `errors`, of shape (N, 6).
        """
        return self._drift.least_range_m(t_s, states, errors, orbits) - self.keep_out_m

    def safe_orbits(
        self, t_s: np.ndarray, states: np.ndarray, errors: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Return how long free drift from each state stays outside, as far as it is followed."""
        return self._drift.orbits_clear(t_s, states, errors, self._orbits, self.keep_out_m)

    def plainly_unsafe(
        self, t_s: np.ndarray, states: np.ndarray, errors: np.ndarray, orbits: float
    ) -> np.ndarray:
        """Return which drifts a quick look finds inside the sphere. The others may be too."""
        clear = self._drift.orbits_clear(t_s, states, errors, orbits, self.keep_out_m, _GLANCE_ROWS)
        return clear < orbits

    def sun_margin_deg(self, t_s: np.ndarray, q_eci_chaser: np.ndarray) -> float:
        """Return the least angle from the boresight to the Sun, less the exclusion angle."""
        boresight_eci = Rotation.from_quat(q_eci_chaser).apply(self._boresight_chaser)
        cosine = np.sum(boresight_eci * self._ephemeris.sun_eci(t_s), axis=1).max()
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))) - self.safety.sun_exclusion_deg)
