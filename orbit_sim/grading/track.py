"""The flown trajectory, as rows of trajectory.csv."""

import math

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation, Slerp

from gnc_core.chaser import ChaserSettings
from gnc_core.messages import Truth
from gnc_core.orbits.ephemeris import Ephemeris

COLUMNS = (
    *("t_s", "x_m", "y_m", "z_m", "vx_mps", "vy_mps", "vz_mps"),
    *("qx", "qy", "qz", "qw", "wx_radps", "wy_radps", "wz_radps", "delta_v_mps"),
    *("target_qx", "target_qy", "target_qz", "target_qw"),
    *("sun_x", "sun_y", "sun_z", "sun_fraction"),
)
_MAX_GAP_S = 10.0


class Track:
    """Collects the truth at each step, and hands it out in batches."""

    def __init__(self, ephemeris: Ephemeris, chaser: ChaserSettings) -> None:
        self._ephemeris, self._chaser = ephemeris, chaser
        self._pending: list[Truth] = []
        self._last = np.zeros((0, 15))
        self.delta_v_mps, self.min_range_m = 0.0, math.inf
        """Both are as of the last `take`."""

    def add(self, truth: Truth) -> None:
        """Take in one step."""
        self._pending.append(truth)

    def take(self) -> np.ndarray:
        """Return the rows since the last call: one a step, and more within any step over 10 s."""
        if not self._pending:
            return np.zeros((0, len(COLUMNS)))
        states = [truth.state for truth in self._pending]
        t_s = np.array([state.t_s for state in states])
        q = np.array([state.q_hill_chaser_xyzw for state in states])
        thrust_n = np.abs([truth.force_chaser_n for truth in self._pending]).sum(1)
        if dumps_nm := [t.dump_chaser_nm for t in self._pending if t.dump_chaser_nm is not None]:
            thrust_n += np.abs(dumps_nm).sum(1) / self._chaser.radius_m
        accel_mps2 = thrust_n / self._chaser.mass_kg
        dt_s = np.diff(t_s, prepend=self._last[:, 0] if self._last.size else t_s[0])
        rows = np.c_[
            t_s,
            np.array([state.r_hill_m for state in states]),
            Rotation.from_quat(q).apply(np.array([state.v_chaser_mps for state in states])),
            q,
            np.array([state.omega_chaser_radps for state in states]),
            self.delta_v_mps + np.cumsum(accel_mps2 * dt_s),
        ]
        rows = _fill_gaps(np.r_[self._last, rows])[len(self._last) :]
        self._pending, self._last, self.delta_v_mps = [], rows[-1:], float(rows[-1, 14])
        self.min_range_m = min(self.min_range_m, float(np.linalg.norm(rows[:, 1:4], axis=1).min()))
        ephemeris, t_s = self._ephemeris, rows[:, 0].copy()
        return np.c_[
            rows, ephemeris.q_hill_target(t_s), ephemeris.sun_hill(t_s), ephemeris.sun_fraction(t_s)
        ]


def _fill_gaps(rows: np.ndarray) -> np.ndarray:
    """Interpolate within idle steps. Thrust is steady in a step, so a cubic is good to microns."""
    t_s = rows[:, 0]
    gaps = np.flatnonzero(np.diff(t_s) > _MAX_GAP_S)
    if not gaps.size:
        return rows
    extra_s = np.concatenate([np.arange(t_s[k], t_s[k + 1] - 1e-6, _MAX_GAP_S)[1:] for k in gaps])
    position = CubicHermiteSpline(t_s, rows[:, 1:4], rows[:, 4:7])
    extra = np.c_[
        extra_s,
        position(extra_s),
        position(extra_s, 1),
        Slerp(t_s, Rotation.from_quat(rows[:, 7:11]))(extra_s).as_quat(),
        np.transpose([np.interp(extra_s, t_s, column) for column in rows[:, 11:].T]),
    ]
    rows = np.r_[rows, extra]
    return rows[np.argsort(rows[:, 0])]
