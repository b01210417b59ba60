"""The campaign's one table: a row for each run, in the study's order."""

from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from gnc_core.errors import InputError
from gnc_core.storage.drafts import drafted
from sunward.campaign.jobs import Job
from sunward.campaign.study import Trial, as_yaml
from sunward.record.folder import csv_text, write_whole

Row = dict[str, Any]


def make_rows(trials: list[Trial], jobs: list[Job], results: list[dict[str, Any]]) -> list[Row]:
    """Return rows with the same columns. None holds a clock time or a worker's name."""
    rows = []
    for trial, job, result in zip(trials, jobs, results, strict=True):
        figures = result["figures"]
        row = {"case": trial.case, "seed": trial.seed} | trial.varied | figures
        if figures.get("lightable"):
            row["coverage"] = round(figures["inspected_lightable"] / figures["lightable"], 4)
        rows.append(row | {"duration_s": round(job.duration_s, 3)})
    names = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    columns = {name: _one_type([row.get(name) for row in rows]) for name in names}
    columns["error"] = [result.get("error") for result in results]
    columns["command"] = [trial.command for trial in trials]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def write_table(rows: list[Row], folder: Path) -> None:
    """Write results.csv and results.parquet."""
    write_whole(folder / "results.csv", csv_text(rows))
    with drafted(folder / "results.parquet") as draft, draft.open("wb") as file:
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file)


def read_table(folder: Path) -> list[Row]:
    """Return the rows of results.parquet."""
    try:
        with (folder / "results.parquet").open("rb") as file:
            return pyarrow.parquet.ParquetFile(file).read().to_pylist()
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(
            f"'{folder}' has no table to read ({error}). Finish it with `sunward campaign`."
        ) from error


def _one_type(column: list[Any]) -> list[Any]:
    """Return numbers, flags or text as they are, and any other column as text."""
    kinds = {type(value) for value in column if value is not None}
    if kinds <= {int, float} or kinds in ({bool}, {str}):
        return column
    return [None if value is None else as_yaml(value) for value in column]
