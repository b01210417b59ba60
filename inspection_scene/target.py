"""Load the spacecraft to inspect, from a user's file or the built-in Gateway."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from gnc_core.errors import InputError
from gnc_core.settings import Settings
from inspection_scene.model import TargetModel
from inspection_scene.target_cache import cached_model

MIN_SIZE_M, MAX_SIZE_M = 0.05, 2000.0
MAX_FILE_BYTES = 2 * 10**9
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
ClassName = Annotated[str, StringConstraints(min_length=1, max_length=60)]


class TargetSettings(Settings):
    """The spacecraft to inspect."""

    file: Path | None = None
    """A glTF, glb, USD, OBJ, STL or PLY model. Without one, the target is the built-in Gateway."""
    size_m: float | None = Field(None, ge=MIN_SIZE_M, le=MAX_SIZE_M)
    """The longest edge of the model's bounding box. It overrides `unit` and the file's units."""
    unit: Literal["m", "cm", "mm", "in", "ft"] | None = None
    """The unit of the file's coordinates, whatever the file itself says."""
    up_axis: Literal["x", "y", "z"] | None = None
    """The file's axis that becomes the target's z. By default, the one that its format says."""
    exclude: tuple[str, ...] = ()
    """Leave out the parts whose path or material matches one of these patterns, such as a floor.
    The size, the centre and the keep-out sphere are those of what is left."""
    classes: dict[str, ClassName] = Field(default={})
    """Classes by pattern on a node's path or a material's name, such as `"*wing*": solar_array`.
    The first match wins, and other parts are classed by their names and looks."""


def load_target(settings: TargetSettings) -> TargetModel:
    """Return the target in metres, centred, z up and sorted into classes."""
    if settings.file is None:
        from inspection_scene.gateway import gateway_stage_path

        file = gateway_stage_path()
    else:
        file = settings.file
    if not (file.is_file() and os.access(file, os.R_OK)):
        raise InputError(f"There is no model file to read at {file}. Check target.file (--target).")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{file} is over 2 GB, the limit. Decimate it or shrink its textures.")

    def make() -> tuple[TargetModel, set[Path]]:
        from inspection_scene.prepare import prepare

        return prepare(file, settings)

    return cached_model(file, settings.model_dump_json(), make)
