"""A fingerprint of the source that decides a result, for the keys of caches."""

import hashlib
import re
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_OURS = r"(?:gnc_|inspection_|orbit_sim|isaac_bridge|testbed_bridge|sunward)[\w.]*"
_IMPORT = re.compile(rf"^ *(?:from ({_OURS}) import (\([^)]*|.*)|import ({_OURS}))", re.MULTILINE)
"""A parser would cost each process a tenth of a second."""


@cache
def source_digest(module: str) -> str:
    """Return a hash of a module, and of all of ours that it imports, however indirectly."""
    files: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in files:
            files[name], imported = _read(name)
            waiting += imported
    return hashlib.sha256(b"".join(files[name] for name in sorted(files))).hexdigest()


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """Return a module's hash and what it imports. A name that is no module has neither."""
    path = _ROOT.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    if not path.is_file():
        return b"", []
    text, imported = path.read_text("utf-8"), []
    for package, names, whole in _IMPORT.findall(text):
        imported += [
            package or whole,
            *(f"{package}.{n}" for n in re.findall(r"\b[a-z]\w*", names)),
        ]
    return hashlib.sha256(text.encode()).digest(), imported
