"""Where results that are slow to make are kept between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_root() -> Path:
    """Return $SUNWARD_CACHE if that is set, and else our place in the user's cache folder."""
    return Path(os.environ.get("SUNWARD_CACHE") or user_cache_path("sunward"))


def cache_folder(kind: str) -> Path:
    """Return the folder for one kind of cached thing."""
    folder = cache_root() / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder
