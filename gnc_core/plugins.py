"""Metrics and planners are found by name, ours just as anyone else's."""

from importlib.metadata import entry_points
from typing import Any

from gnc_core.errors import InputError


def load_plugin(kind: str, name: str) -> Any:
    """Return the class installed as `name` in the entry-point group `sunward.<kind>s`."""
    installed = entry_points(group=f"sunward.{kind}s")
    if name not in installed.names:
        raise InputError(
            f"No {kind} named {name!r} is installed. Choose one of "
            f"{', '.join(sorted(installed.names))}, or install the package that provides it."
        )
    return installed[name].load()
