"""Where results that are slow to make are kept between runs."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from gnc_core.errors import InputError


def cache_root() -> Path:
    """Return $SUNWARD_CACHE if that is set, and else our place in the user's cache folder."""
    return Path(os.environ.get("SUNWARD_CACHE") or user_cache_path("sunward"))


def cache_folder(kind: str) -> Path:
    """Return the folder for one kind of cached thing, which can be written to."""
    folder = cache_root() / kind
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (os.access(folder, os.W_OK | os.X_OK) and folder.is_dir()):
        raise InputError(
            f"Cannot write to the cache at '{folder}'. Set SUNWARD_CACHE to a folder that you "
            "can write to."
        )
    return folder
