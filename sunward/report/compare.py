"""A page that sets runs side by side."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gnc_core.errors import InputError
from sunward.record.folder import Run
from sunward.report import answer, flight
from sunward.report.page import page_path, write_page

_COLORS = ("#2563eb", "#e8710a", "#12925c", "#c026a3", "#0e9aa7", "#8a6d1d", "#d12f2f", "#555f70")


def write_comparison(runs: Sequence[Run], out: Path | None = None) -> Path:
    """Write the comparison to `out`, or to a new file in the working directory."""
    if len(runs) > len(_COLORS):
        raise InputError(f"One page compares at most {len(_COLORS)} runs, not {len(runs)}.")
    path = page_path(out, "comparison")
    names = [f"{chr(65 + k)}: {run.folder.resolve().name}" for k, run in enumerate(runs)]
    settings = [answer.flattened(run.mission.model_dump(mode="json")) for run in runs]
    keys = dict.fromkeys(key for tree in settings for key in tree)
    values = {key: [_brief(tree.get(key)) for tree in settings] for key in keys}
    return write_page(
        "compare.html",
        path,
        warnings=[
            f"{n}. {w}" for n, r in zip(names, runs, strict=True) if (w := answer.warning(r))
        ],
        statuses=[run.summary["status"] for run in runs],
        figures=_figures(runs),
        settings={key: row for key, row in values.items() if len(set(row)) > 1},
        disputed=_disputed(runs),
        data={
            "runs": [
                {"name": name, "color": color, **flight.curves(run)}
                for name, color, run in zip(names, _COLORS, runs, strict=False)
            ]
        },
    )


def _figures(runs: Sequence[Run]) -> list[list[answer.Figure]]:
    """Return a row for each figure that any of the runs has."""
    by_label = [{figure.label: figure for figure in answer.figures(run)} for run in runs]
    labels = dict.fromkeys(label for figures in by_label for label in figures)
    return [
        [figures.get(label, answer.Figure(label, "not measured", "")) for figures in by_label]
        for label in labels
    ]


def _brief(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_brief, value))
    return (
        f"{value:.6g}" if isinstance(value, float) else "not set" if value is None else str(value)
    )


def _disputed(runs: Sequence[Run]) -> list[tuple[dict[str, Any], list[tuple[str, int]]]] | None:
    """Return the POIs that only some runs inspected, or None if the runs' POIs are not the same."""
    places = [[(poi["x_m"], poi["y_m"], poi["z_m"]) for poi in run.pois] for run in runs]
    if any(other != places[0] for other in places):
        return None
    return [
        (
            rows[0],
            [(answer.state_of(p, run), p["inspected"]) for p, run in zip(rows, runs, strict=True)],
        )
        for rows in zip(*(run.pois for run in runs), strict=True)
        if len({poi["inspected"] for poi in rows}) > 1
    ]
