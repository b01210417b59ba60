"""report.html for a campaign."""

from pathlib import Path
from typing import Any

from sunward.campaign.statistics import Interval, by_case, cell, figure, pairs, ratio
from sunward.campaign.study import Study, Trial
from sunward.campaign.table import Row, read_table
from sunward.report.page import write_page

_FIGURES = {
    "coverage": ("Lightable POIs inspected", ".1%"),
    "t95_s": ("t95, s", ".0f"),
    "delta_v_mps": ("Delta-v, m/s", ".3g"),
    "min_range_m": ("Closest approach, m", ".4g"),
    "mean_brightness": ("Mean brightness", ".2f"),
    "legible_share": ("Legible, of those admitted", ".1%"),
}
_WORST = {"coverage": 1, "t95_s": -1, "delta_v_mps": -1, "min_range_m": 1, "legible_share": 1}
"""The sign that sorts the worst run first."""
_WORST_SHOWN, _FAILED_SHOWN = 3, 50


def write_report(
    name: str, study: Study, trials: list[Trial], rows: list[Row], folder: Path, **paper: Any
) -> Path:
    """Write the page into the campaign's folder."""
    paired = pairs(trials, rows, study.baseline) if study.baseline else {}
    return _write(folder / "report.html", name, rows, study.baseline, paired, paper)


def write_stored_report(folder: Path, path: Path) -> Path:
    """Write a page from a campaign's table alone, whichever Sunward flew it."""
    return _write(path, folder.resolve().name, read_table(folder), None, {}, {})


def _write(
    path: Path,
    name: str,
    rows: list[Row],
    baseline: str | None,
    paired: dict[str, list[tuple[Row, Row]]],
    paper: dict[str, Any],
) -> Path:
    shown = {k: v for k, v in _FIGURES.items() if any(figure(row, k) is not None for row in rows)}
    cases, failed = by_case(rows), [row for row in rows if row["status"] != "flown"]
    medians = {
        case: [
            len(runs),
            sum(run["status"] != "flown" for run in runs),
            sum(run.get("t95_s") is None for run in runs),
            *(
                cell(Interval.of(figure(r, k) for r in runs), form)
                for k, (_, form) in shown.items()
            ),
        ]
        for case, runs in cases.items()
    }
    ratios = {
        case: [len(both), *(cell(ratio(both, key), ".2f") for key in shown)]
        for case, both in paired.items()
    }
    plots = [
        {
            "title": title,
            "percent": form.endswith("%"),
            "cases": list(cases),
            "values": [[figure(run, key) for run in runs] for runs in cases.values()],
        }
        for key, (title, form) in shown.items()
    ]
    return write_page(
        "campaign.html",
        path,
        name=name,
        runs=len(rows),
        failed=len(failed),
        failures=failed[:_FAILED_SHOWN],
        titles=[title for title, _ in shown.values()],
        medians=medians,
        baseline=baseline,
        ratios=ratios,
        worst={shown[key][0]: _worst(rows, key) for key in _WORST if key in shown},
        paper=paper,
        data={"plots": plots},
    )


def _worst(rows: list[Row], key: str) -> list[tuple[str, Row]]:
    values = [(value, row) for row in rows if (value := figure(row, key)) is not None]
    values.sort(key=lambda pair: _WORST[key] * pair[0])
    return [
        ("not reached" if row.get(key) is None else f"{value:{_FIGURES[key][1]}}", row)
        for value, row in values[:_WORST_SHOWN]
    ]
