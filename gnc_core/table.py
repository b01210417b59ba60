"""Smooth functions of time, tabulated once and read back quickly."""

from dataclasses import dataclass

import numpy as np

from gnc_core.storage.compiled import compiled


@compiled()
def interpolate(rows: np.ndarray, step_s: float, t_s: float) -> np.ndarray:
    """Return the cubic through the four rows around t_s, where row i is at i * step_s."""
    i = min(max(int(t_s / step_s), 1), len(rows) - 3)
    x = t_s / step_s - i
    a, b = -x * (x - 1) * (x - 2) / 6, (x + 1) * (x - 1) * (x - 2) / 2
    c, d = -(x + 1) * x * (x - 2) / 2, (x + 1) * x * (x - 1) / 6
    row = np.empty(rows.shape[1])
    for j in range(len(row)):
        row[j] = a * rows[i - 1, j] + b * rows[i, j] + c * rows[i + 1, j] + d * rows[i + 2, j]
    return row


@compiled()
def _interpolate_each(rows: np.ndarray, step_s: float, t_s: np.ndarray) -> np.ndarray:
    out = np.empty((len(t_s), rows.shape[1]))
    for k in range(len(t_s)):
        row = interpolate(rows, step_s, t_s[k])
        for j in range(len(row)):
            out[k, j] = row[j]
    return out


@dataclass(frozen=True)
class Table:
    """An array-valued function of time, sampled every step_s from zero."""

    values: np.ndarray
    step_s: float

    def __call__(self, t_s: np.ndarray | float) -> np.ndarray:
        """Return the value at one time, or a leading axis of values at an array of times."""
        rows, shape = self.values.reshape(len(self.values), -1), self.values.shape[1:]
        if isinstance(t_s, np.ndarray):
            return _interpolate_each(rows, self.step_s, t_s).reshape(len(t_s), *shape)
        return interpolate(rows, self.step_s, float(t_s)).reshape(shape)
