"""A run folder: making a new one, writing its files whole, and reading it back."""

import csv
import io
import json
import zlib
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gnc_core.errors import InputError
from gnc_core.storage.drafts import drafted
from sunward.mission.file import load_mission, save_mission
from sunward.mission.settings import Mission

FORMAT = 1
_TEXT_COLUMNS = (
    *("name", "class", "part", "frame", "reason", "kind", "verdict", "outcome"),
    *("damage_kind", "damage_frame", "compared_with", "file", "overlay"),
)


def check_unused(folder: Path | None) -> None:
    """Refuse an output folder that holds anything."""
    if folder is not None and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"'{folder}' already exists, and is never overwritten. Choose another.")


def create_run_folder(mission: Mission, folder: Path | None) -> Path:
    """Make the folder, or a new one under ./runs, and write mission.yaml into it."""
    folder = create_folder(folder, f"{mission.metric}-seed{mission.seed}", "frames")
    save_mission(mission, folder / "mission.yaml")
    return folder


def create_folder(folder: Path | None, ending: str, inner: str) -> Path:
    """Make the folder, or a new one under ./runs whose name has an ending, with one inside."""
    check_unused(folder)
    name = f"{datetime.now():%Y%m%d-%H%M%S}-{ending}"
    defaults = (Path("runs", f"{name}-{n}" if n > 1 else name) for n in count(1))
    for candidate in defaults if folder is None else [folder]:
        try:
            (candidate / inner).mkdir(parents=True)  # Of two runs at once, only one can.
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(
                f"Cannot create '{candidate}': {error.strerror}. Choose another."
            ) from error
        return candidate.absolute()
    raise InputError(f"Another run has just taken '{folder}'. Choose another.")


def write_whole(path: Path, text: str) -> None:
    """Replace a text file in one move."""
    with drafted(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_png(path: Path, image: np.ndarray) -> None:
    """Write a picture. Noise has no repeats to search for, so run lengths are smaller and quick."""
    Image.fromarray(image).save(path, compress_level=1, compress_type=zlib.Z_RLE)


def csv_text(rows: Iterable[Mapping[str, object]]) -> str:
    """Return a table in which text that a spreadsheet would run as a formula follows a quote."""
    buffer, writer = io.StringIO(), None
    for row in rows:
        if writer is None:
            writer = csv.DictWriter(buffer, list(row), lineterminator="\n")
            writer.writeheader()
        writer.writerow({key: _as_text(value) for key, value in row.items()})
    return buffer.getvalue()


def _as_text(value: object) -> object:
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r", "'"))
    return f"'{value}" if risky else value


class Run:
    """The results in a run folder."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / "summary.json").is_file():
            raise InputError(f"'{self.folder}' has no summary.json. Give the folder of a run.")

    @cached_property
    def summary(self) -> dict[str, Any]:
        """summary.json."""
        summary = json.loads((self.folder / "summary.json").read_text("utf-8"))
        if summary["format"] > FORMAT:
            raise InputError(f"'{self.folder}' was written by a newer Sunward. Upgrade to read it.")
        return summary

    @property
    def is_from_pictures(self) -> bool:
        """Whether `sunward inspect` wrote it. It then has no mission, POIs or trajectory."""
        return "pictures" in self.summary

    @cached_property
    def poses(self) -> list[dict[str, Any]]:
        """The rows of poses.csv, as for `pois`; none for a flight."""
        return self._table("poses.csv") if self.is_from_pictures else []

    @cached_property
    def mission(self) -> Mission:
        """mission.yaml."""
        if self.is_from_pictures:
            raise InputError(f"'{self.folder}' is from `sunward inspect`. Give that of a flight.")
        return load_mission(self.folder / "mission.yaml")

    @cached_property
    def pois(self) -> list[dict[str, Any]]:
        """The rows of pois.csv, with numbers as numbers and empty cells as None."""
        return self._table("pois.csv")

    @cached_property
    def findings(self) -> list[dict[str, Any]]:
        """The rows of findings.csv, likewise; none for a run with no surface map."""
        return self._table("findings.csv") if "findings" in self.summary else []

    @cached_property
    def planted(self) -> list[dict[str, Any]]:
        """The rows of planted.csv, likewise."""
        return self._table("planted.csv") if self.summary.get("pieces") else []

    def _table(self, name: str) -> list[dict[str, Any]]:
        with (self.folder / name).open(encoding="utf-8", newline="") as file:
            return [
                {key: _cell(key, text) for key, text in row.items()} for row in csv.DictReader(file)
            ]

    @cached_property
    def trajectory(self) -> np.ndarray:
        """trajectory.csv as a structured array: `trajectory["x_m"]`."""
        text = (self.folder / "trajectory.csv").read_text("utf-8")
        header, *lines = text.split("\n")[:-1]  # A killed run may leave half of a last line.
        dtype = [(name, float) for name in header.split(",")]
        return np.loadtxt(lines, dtype, delimiter=",", ndmin=1) if lines else np.zeros(0, dtype)


def _cell(column: str, text: str) -> str | float | None:
    if not text:
        return None
    return text.removeprefix("'") if column in _TEXT_COLUMNS else json.loads(text)
