"""What decides a campaign's results besides its study: code, networks and libraries."""

import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from gnc_core.plugins import load_plugin
from gnc_core.storage.sources import source_digest
from inspection_metric.weights import SHIPPED

_LIBRARIES = ("mitsuba", "numba", "numpy", "onnxruntime", "osqp", "scipy")


def ours() -> dict[str, str]:
    """Return the hashes of all of our source that a worker imports, and of the shipped networks."""
    return {
        "Sunward code": source_digest("sunward.campaign.worker"),
        "shipped networks": _digest(SHIPPED.glob("*.onnx")),
    }


def libraries() -> dict[str, str]:
    """Return the versions of the libraries whose arithmetic a flight follows."""
    return {f"{name} version": version(name) for name in _LIBRARIES}


@cache
def plugin_digest(kind: str, name: str) -> str:
    """Return a hash of the package that holds a metric or planner, and of what it takes of ours."""
    module = load_plugin(kind, name).__module__
    package = sys.modules[module.partition(".")[0]]
    files = [
        file for folder in getattr(package, "__path__", ()) for file in Path(folder).rglob("*.py")
    ]
    return _digest(files or [Path(str(package.__file__))], source_digest(module))


def _digest(files: Iterable[Path], start: str = "") -> str:
    return hashlib.sha256(
        start.encode() + b"".join(map(Path.read_bytes, sorted(files)))
    ).hexdigest()
