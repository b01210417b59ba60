"""Illumination-aware spacecraft inspection: load a mission, run it, and read the result."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gnc_core.errors import InputError
    from sunward.mission.file import load_mission
    from sunward.mission.settings import Mission
    from sunward.photos.inspection import inspect
    from sunward.record.folder import Run
    from sunward.runner import run

__all__ = ["InputError", "Mission", "Run", "inspect", "load_mission", "run"]
_HOMES = {
    "InputError": "gnc_core.errors",
    "Mission": "sunward.mission.settings",
    "Run": "sunward.record.folder",
    "inspect": "sunward.photos.inspection",
    "load_mission": "sunward.mission.file",
    "run": "sunward.runner",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'sunward' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
