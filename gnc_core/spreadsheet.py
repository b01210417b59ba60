"""Reading a user's table that has the columns x, y and z, however it was saved."""

import csv
import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gnc_core.errors import InputError

MAX_BYTES = 20_000_000
POSITION = ("x", "y", "z")
_DELIMITERS = ",;\t| "
_HEADING = re.compile(r"(n|normal|pos|position)?([xyz])(m|cm|mm|in|ft)?")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2},\d{3}")
_COMMENT = re.compile(r"#(?!\d|N/A$|[A-Z/0]+[!?]$)")
"""Neither a name such as "#3 hatch" nor a spreadsheet's error such as "#REF!" starts one."""


class _Row(NamedTuple):
    line: int
    """Where it starts in the file, from 1."""
    text: str
    """That line, as written."""
    cells: list[str]
    is_closed: bool
    """False if the file ends inside one of its quotes."""


@dataclass(frozen=True, eq=False)
class Spreadsheet:
    """Columns go by their headings' letters in lower case, so `Sun X` is `sunx`."""

    file: Path
    keys: tuple[str, ...]
    units: frozenset[str]
    """What headings such as `x (mm)` claim."""
    records: dict[int, dict[str, str]]
    """By line in the file, from 1."""
    numeric: tuple[str, ...]

    @classmethod
    def read(cls, file: Path, numeric: tuple[str, ...], example: str) -> "Spreadsheet":
        """Read the rows under the header, whatever the separator and the order of the columns."""
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} is over {MAX_BYTES:,} bytes, the limit for a table.")
        try:
            header, rows = _find_table(file, file.read_text("utf-8-sig").split("\n"), example)
        except (UnicodeError, csv.Error, OSError) as error:
            raise InputError(
                f"{file} cannot be read ({error}). Save it as CSV in UTF-8."
            ) from error
        keys, units = zip(*map(_heading, header), strict=True)
        for key in (*numeric, "name", "file"):
            if keys.count(key) > 1:
                raise InputError(f"{file} has {keys.count(key)} columns for {key}. Keep one.")
        for row in rows:
            if any(row.cells[len(header) :]):
                raise InputError(
                    f"Row {row.line} of {file} has more cells than the header. Write decimals "
                    "with a point, and quote names that hold the separator."
                )
        claimed = (unit for key, unit in zip(keys, units, strict=True) if unit and key in POSITION)
        records = {row.line: dict(zip(keys, row.cells, strict=False)) for row in rows}
        return cls(file, keys, frozenset(claimed), records, numeric)

    def numbers(self, line: int, keys: tuple[str, ...]) -> list[float]:
        """Return some cells of a row, which must all be finite numbers."""
        return [self._number(line, key) for key in keys]

    def _number(self, line: int, key: str) -> float:
        text = self.records[line].get(key, "").replace("\N{MINUS SIGN}", "-")
        is_number = _NUMBER.fullmatch(text) and (self._comma_is_decimal or "," not in text)
        if is_number and math.isfinite(number := float(text.replace(",", "."))):
            return number
        raise InputError(
            f"Row {line} of {self.file} has {text!r} for {key}. Write a plain number such as "
            "-1234.5, or delete the row."
        )

    @cached_property
    def _comma_is_decimal(self) -> bool:
        """Not where a position has a point, nor where every comma could be marking thousands."""
        records = self.records.values()
        if any("." in record.get(key, "") for record in records for key in POSITION):
            return False
        numbers = (record.get(key, "") for record in records for key in self.numeric)
        return any("," in text and not _THOUSANDS.fullmatch(text) for text in numbers)


def one_line(name: str) -> str:
    """Return a name without line breaks, odd spaces or control codes."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", name).strip()


def _heading(text: str) -> tuple[str, str | None]:
    """Return a column's key and the unit that it claims: `Pos X [mm]` gives x and mm."""
    letters = re.sub(r"[\W_]", "", text.lower())
    match = _HEADING.fullmatch(letters)
    if match is None:
        return "name" if letters == "poiname" else letters, None
    return ("n" if match[1] in ("n", "normal") else "") + match[2], match[3]


def _find_table(file: Path, lines: list[str], example: str) -> tuple[list[str], list[_Row]]:
    """Return the header and the rows. Three bare columns of numbers need no header."""
    for delimiter in _DELIMITERS:
        for start, line in enumerate(lines[:100]):
            for _, _, header, _ in _rows([line.lstrip("# ")], delimiter, 0):
                if set(POSITION) <= {_heading(cell)[0] for cell in header}:
                    rows = _rows(lines[start + 1 :], delimiter, start + 1)
                    return header, _points(file, header, rows, delimiter)
    for delimiter in _DELIMITERS:
        rows = _rows(lines, delimiter, 0)
        first = next((row.cells for row in rows if not _COMMENT.match(row.cells[0])), [])
        if len(first) == 3 and all(map(_is_number, first)):
            return list(POSITION), _points(file, list(POSITION), rows, delimiter)
    raise InputError(
        f"{file} has no header with columns x, y and z. Start it with a line such as "
        f"{example} and save it as CSV in UTF-8."
    )


def _rows(lines: list[str], delimiter: str, lines_before: int) -> list[_Row]:
    """Split lines into cells, without empty rows."""
    # Only a quote that is still open runs on into the line that is added at the end.
    fed = (f"{line}\n" for line in (*lines, ""))
    reader = csv.reader(fed, delimiter=delimiter, skipinitialspace=True)
    rows, start = [], 0
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            is_closed = reader.line_num <= len(lines)
            rows.append(_Row(lines_before + start + 1, lines[start], stripped, is_closed))
        start = reader.line_num
    return rows


def _points(file: Path, header: list[str], rows: list[_Row], delimiter: str) -> list[_Row]:
    """Return the rows that are points, without comments and repeats of the header."""
    position = [i for i, cell in enumerate(header) if _heading(cell)[0] in POSITION]
    points = []
    for row in rows:
        quoted_lines = (line for cell in row.cells if "\n" in cell for line in cell.split("\n"))
        holds_rows = any(sum(map(_is_number, line.split(delimiter))) >= 3 for line in quoted_lines)
        if holds_rows or not row.is_closed:
            raise InputError(
                f"Row {row.line} of {file} opens a quote and does not close it, so it takes in "
                'the rows below. Close the ", or remove it.'
            )
        if _COMMENT.match(row.cells[0]):
            has_position = all(i < len(row.cells) and _is_number(row.cells[i]) for i in position)
            if not has_position or re.match(r"\s*#\s", row.text):
                continue
            if row.text.lstrip().startswith("#"):
                raise InputError(
                    f"Row {row.line} of {file} starts with # but holds a point. For a name, put "
                    f'it in quotes: "{row.cells[0]}". For a comment, put a space after the #.'
                )
        if row.cells != header:
            points.append(row)
    return points


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-")))
