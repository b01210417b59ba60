"""Keep prepared models on disk, so that each process need not decode the file again.

They are pickled, so the cache folder must be trusted, as it is for the compiled kernels in it.
"""

import hashlib
import json
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

from gnc_core.cache import cache_folder
from gnc_core.sources import source_digest
from inspection_scene.model import TargetModel

_LIBRARIES = ("DracoPy", "numpy", "pillow", "trimesh", "usd-core")


def cached_model(
    file: Path, settings_json: str, make: Callable[[], tuple[TargetModel, set[Path]]]
) -> TargetModel:
    """Return the stored model, unless the content of a file or of the code behind it has changed.

    `make` returns the model and its side files, those that it looked for in vain included.
    """
    identity = repr([file.absolute(), settings_json, [version(name) for name in _LIBRARIES]])
    package = Path(__file__).parent
    entry = cache_folder("targets") / f"{_hash(f'{identity}{package}'.encode())}.zip"
    code = source_digest("inspection_scene.load.prepare") + source_digest(__name__)
    with suppress(Exception), ZipFile(entry) as stored:  # Bad bytes can raise anything.
        header = json.loads(stored.read("header"))  # Reading checks each member's CRC.
        if header["code"] == code and header["inputs"] == _hashes(map(Path, header["inputs"])):
            return pickle.loads(stored.read("model"))
    inputs = _hashes([file])
    model, side_files = make()
    header = {"code": code, "inputs": _hashes(side_files) | inputs}
    with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
        draft = Path(scratch) / entry.name
        with ZipFile(draft, "w") as stored:
            stored.writestr("header", json.dumps(header))
            stored.writestr("model", pickle.dumps(model, protocol=5))
        os.replace(draft, entry)
    return model


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _hashes(paths: Iterable[Path]) -> dict[str, str | None]:
    return {str(p.absolute()): _hash(p.read_bytes()) if p.is_file() else None for p in paths}
