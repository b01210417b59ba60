"""Load the spacecraft to inspect, from a user's file or the built-in Gateway."""

import os
from pathlib import Path

from gnc_core.errors import InputError
from inspection_scene.load.cache import cached_model
from inspection_scene.load.settings import TargetSettings
from inspection_scene.model import TargetModel

MAX_FILE_BYTES = 2 * 10**9


def load_target(settings: TargetSettings) -> TargetModel:
    """Return the target in metres, centred, z up and sorted into classes."""
    if settings.file is None:
        from inspection_scene.craft.gateway import gateway_stage_path

        file = gateway_stage_path()
    else:
        file = settings.file
    if not (file.is_file() and os.access(file, os.R_OK)):
        raise InputError(f"There is no model file to read at {file}. Check target.file (--target).")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{file} is over 2 GB, the limit. Decimate it or shrink its textures.")

    def make() -> tuple[TargetModel, set[Path]]:
        from inspection_scene.load.prepare import prepare

        return prepare(file, settings)

    return cached_model(file, settings.model_dump_json(), make)
