"""How near the true flight came to breaking each constraint."""

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.orbits.ephemeris import Ephemeris
from gnc_planning.safety.monitor import Monitor


class FlownMargins:
    """Keeps the worst margins over the rows of trajectory.csv, however they are batched."""

    def __init__(self, monitor: Monitor, ephemeris: Ephemeris) -> None:
        self._monitor, self._ephemeris = monitor, ephemeris
        self._last = self._last_kept = np.zeros((0, 15))
        self.worst: dict[str, float] = {}
        safety = monitor.safety
        self.enforced = ["keep_out_m"] + ["aftermath_m"] * bool(safety.clear_orbits)
        if safety.enforce:
            self.enforced += ["keep_in_m", "speed_mps", "sun_deg"] + ["passive_m"] * safety.passive
        if safety.delta_v_budget_mps is not None:
            self.enforced.append("delta_v_mps")

    @property
    def broken(self) -> dict[str, float]:
        """The margins that plans were held to, and that the flight broke."""
        return {name: m for name, m in self.worst.items() if name in self.enforced and m < 0}

    @property
    def safe_orbits(self) -> float | None:
        """How long free drift from the last state stays outside the keep-out sphere."""
        if not len(self._last):
            return None
        orbits = self._monitor.safe_orbits(self._last[:, 0].copy(), self._last[:, 1:7])[0]
        return float(np.floor(100 * orbits) / 100)

    def end(self) -> None:
        """Add the margin of the drift that follows the last state."""
        t_s, states, orbits = (
            self._last[:, 0].copy(),
            self._last[:, 1:7],
            self._monitor.safety.clear_orbits,
        )
        if orbits:
            margin_m = self._monitor.passive_margin_m(t_s, states, 0.0, orbits)
            self.worst["aftermath_m"] = round(margin_m, 9)

    def add(self, rows: np.ndarray) -> None:
        """Take in the rows that follow the last ones."""
        if not len(rows):
            return
        monitor, rows = self._monitor, np.r_[self._last, rows[:, :15]]
        t_s, states, self._last = rows[:, 0].copy(), rows[:, 1:7], rows[-1:]
        margins = monitor.margins(states)
        # Drift is followed from every half degree of orbit, and both ends of each step of a burn.
        assert monitor.safety.berth_m
        speed_mps = monitor.safety.berth_m * self._ephemeris.mean_motion_radps
        burns = np.diff(rows[:, 14] // (0.01 * speed_mps)) > 0
        turns = np.diff(t_s // self._ephemeris.step_s) > 0
        kept = np.r_[self._last_kept, rows[np.r_[t_s[0] == 0, burns | turns] | np.r_[burns, False]]]
        margins["passive_m"] = monitor.passive_margin_m(kept[:, 0].copy(), kept[:, 1:7])
        self._last_kept = kept[-1:]
        R_eci_chaser = self._ephemeris.R_eci_hill(t_s) * Rotation.from_quat(rows[:, 7:11])
        margins["sun_deg"] = monitor.sun_margin_deg(t_s, R_eci_chaser.as_quat())
        if (budget_mps := monitor.safety.delta_v_budget_mps) is not None:
            margins["delta_v_mps"] = budget_mps - float(rows[-1, 14])
        self.worst = {
            name: min(round(m, 9), self.worst.get(name, np.inf)) for name, m in margins.items()
        }
