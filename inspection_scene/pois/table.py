"""Read a user's table of POIs."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gnc_core.errors import InputError
from gnc_core.spreadsheet import POSITION, Spreadsheet, one_line
from inspection_scene.pois.settings import MAX_POIS

_NORMAL = ("nx", "ny", "nz")


@dataclass(frozen=True, eq=False)
class PoiTable:
    """The rows of a table, in the model file's axes and units."""

    file: Path
    rows: tuple[int, ...]
    """Each POI's line in the file, from 1."""
    r_file: np.ndarray
    normal_file: np.ndarray
    """Of any length; zero where none is given."""
    names: tuple[str, ...]
    units: frozenset[str]
    """What headings such as `x (mm)` claim."""


def read_poi_table(file: Path) -> PoiTable:
    """Read the rows under the header, whatever the separator and the order of the columns."""
    if not file.is_file():
        raise InputError(f"There is no POI table {file}. Check pois.file.")
    sheet = Spreadsheet.read(file, POSITION + _NORMAL, "name,x,y,z")
    keys, records = sheet.keys, sheet.records
    if not 1 <= len(records) <= MAX_POIS:
        raise InputError(f"{file} has {len(records)} POIs. Give pois.file 1 to {MAX_POIS} rows.")
    if 0 < len(set(_NORMAL) & set(keys)) < 3:
        raise InputError(f"{file} has only some of the columns nx, ny, nz. Give all or none.")
    values = np.zeros((len(records), 6))
    for (line, record), numbers in zip(records.items(), values, strict=True):
        wanted = POSITION + (_NORMAL if any(map(record.get, _NORMAL)) else ())
        numbers[: len(wanted)] = sheet.numbers(line, wanted)
    name_key = next((key for key in ("name", "label", "poi", "id") if key in keys), "name")
    names = tuple(one_line(record.get(name_key, "")) for record in records.values())
    if _ends_in_a_summary(names, values[:, :3]):
        raise InputError(
            f"Row {max(records)} of {file}, {names[-1]!r}, sums up the rows above it. Delete it, "
            "or rename it if it is a POI."
        )
    return PoiTable(file, tuple(records), values[:, :3], values[:, 3:], names, sheet.units)


def _ends_in_a_summary(names: tuple[str, ...], r_file: np.ndarray) -> bool:
    """Whether the last row is a spreadsheet's total or mean, by its name and by its values."""
    if len(names) < 2 or not re.search(r"\b(totals?|sum|average|mean)\b", names[-1], re.IGNORECASE):
        return False
    summaries = r_file[:-1].sum(axis=0), r_file[:-1].mean(axis=0)
    rounding = 0.01 * np.abs(r_file).max()
    return any(np.allclose(r_file[-1], value, rtol=0, atol=rounding) for value in summaries)
