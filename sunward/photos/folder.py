"""Reading a folder of pictures, with its camera.yaml and poses.csv."""

import os
from functools import partial
from pathlib import Path

import numpy as np

from gnc_core.calibration import Calibration
from gnc_core.errors import InputError
from gnc_core.spreadsheet import POSITION, Spreadsheet
from inspection_scene.load.settings import METRES_PER_UNIT
from sunward.mission.file import read_yaml
from sunward.mission.validation import validate
from sunward.photos.album import MAX_PIXELS, Album, Lens, Shot, decoded, unit_quaternion

_TURN, _SUN = ("qx", "qy", "qz", "qw"), ("sunx", "suny", "sunz")
_HEADER = "file,x,y,z,qx,qy,qz,qw"
_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff")


def read_folder(folder: Path, metres_per_unit: float) -> Album:
    """Return the pictures that poses.csv lists."""
    for name in ("camera.yaml", "poses.csv"):
        if not (folder / name).is_file():
            raise InputError(
                f"'{folder}' has no {name}. Give a folder with pictures, camera.yaml and "
                "poses.csv, or a bag."
            )
    calibration = _calibration(folder / "camera.yaml")
    sheet = Spreadsheet.read(folder / "poses.csv", (*POSITION, *_TURN, *_SUN), _HEADER)
    wanted = ("file", *_TURN, *(_SUN if set(_SUN) & set(sheet.keys) else ()))
    if missing := [key.replace("sun", "sun_") for key in wanted if key not in sheet.keys]:
        raise InputError(f"{sheet.file} has no column {', '.join(missing)}. It needs {_HEADER}.")
    if any(abs(METRES_PER_UNIT[unit] / metres_per_unit - 1) > 0.01 for unit in sheet.units):
        raise InputError(
            f"{sheet.file} is in {min(sheet.units)}, but one unit of the model's file is "
            f"{metres_per_unit:.4g} m. Give the places in the file's own units."
        )
    shots, lines = [], dict[Path, int]()
    for line, record in sheet.records.items():
        name = record.get("file", "").removeprefix("'")
        if (
            first := lines.setdefault(path := folder / name.replace("\\", "/"), line)
        ) != line and name:
            raise InputError(
                f"Rows {first} and {line} of {sheet.file} both name {name!r}. Keep one."
            )
        codes = partial(_codes, path, calibration)
        shots.append(Shot(name or f"row {line}", codes, partial(_pose, sheet, line)))
    pictures = (file for file in sorted(folder.iterdir()) if file.suffix.lower() in _SUFFIXES)
    unlisted = [file.name for file in pictures if file not in lines and file.name[0] != "."]
    return Album(
        calibration, shots, tuple(os.fsencode(n).decode(errors="replace") for n in unlisted)
    )


def _calibration(file: Path) -> Calibration:
    tree = {k: v.get("data") if isinstance(v, dict) else v for k, v in read_yaml(file).items()}
    try:
        if tree.get("distortion_model") and "distortion_coefficients" not in tree:
            raise InputError("It has a distortion_model and no distortion_coefficients.")
        return validate(Lens, tree).calibration
    except InputError as error:
        raise InputError(f"'{file}' is no calibration as ROS writes them. {error}") from error


def _codes(path: Path, calibration: Calibration) -> np.ndarray:
    try:
        if not path.is_file():
            raise InputError("there is no such file")
        if path.stat().st_size > 10 * MAX_PIXELS:
            raise InputError("its file is too large for a picture")
        return decoded(path.read_bytes(), calibration)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from error


def _pose(sheet: Spreadsheet, line: int) -> np.ndarray:
    record = sheet.records[line]
    if not any(map(record.get, POSITION + _TURN)):
        raise InputError("its row has no pose")
    place, turn = (np.array(sheet.numbers(line, keys)) for keys in (POSITION, _TURN))
    sun = sheet.numbers(line, _SUN) if any(map(record.get, _SUN)) else np.zeros(3)
    return np.r_[place, unit_quaternion(turn), sun]
