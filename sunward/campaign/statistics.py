"""Medians with their intervals, by case and against a baseline."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from sunward.campaign.study import Trial
from sunward.campaign.table import Row


@dataclass(frozen=True)
class Interval:
    """A median, and the two ranked values that bracket the true one with 95% confidence.

    It assumes no distribution. With under nine values it is their range, which holds the true
    median with a chance of 1 - 2^(1 - n): 94% for five.
    """

    median: float
    low: float
    high: float
    count: int

    @classmethod
    def of(cls, values: Iterable[float | None]) -> "Interval | None":
        """Return the interval of the values that exist, if any do."""
        ranked = np.sort([value for value in values if value is not None])
        if not len(ranked):
            return None
        k = max(int(binom.ppf(0.025, len(ranked), 0.5)) - 1, 0)
        return cls(float(np.median(ranked)), float(ranked[k]), float(ranked[-1 - k]), len(ranked))


def cell(interval: Interval | None, form: str) -> str:
    """Return "median (low to high)", each in a format such as ".2f"."""
    if interval is None:
        return "-"
    median, low, high = (f"{x:{form}}" for x in (interval.median, interval.low, interval.high))
    return median if low == high else f"{median} ({low} to {high})"


def figure(row: Row, name: str) -> float | None:
    """Return one of a run's figures. A run that never reaches t95 counts as its whole duration."""
    value = row.get(name)
    return row["duration_s"] if name == "t95_s" and value is None else value


def by_case(rows: list[Row]) -> dict[str, list[Row]]:
    """Return the rows of each case, in the study's order."""
    cases = defaultdict(list)
    for row in rows:
        cases[row["case"]].append(row)
    return dict(cases)


def pairs(trials: list[Trial], rows: list[Row], baseline: str) -> dict[str, list[tuple[Row, Row]]]:
    """Return each case's runs beside the runs that differ from them only in being the baseline."""
    axis = next(trial.labels.index(baseline) for trial in trials if baseline in trial.labels)
    found = {(trial.labels, trial.seed): row for trial, row in zip(trials, rows, strict=True)}
    paired = defaultdict(list)
    for (labels, seed), row in found.items():
        other = found.get(((*labels[:axis], baseline, *labels[axis + 1 :]), seed))
        if other is not None and other is not row:
            paired[row["case"]].append((row, other))
    return dict(paired)


def ratio(paired: list[tuple[Row, Row]], name: str) -> Interval | None:
    """Return the ratio of a figure to the baseline's, over the pairs in which there is one."""
    values = ((figure(row, name), figure(base, name)) for row, base in paired)
    return Interval.of(value / base for value, base in values if value is not None and base)
