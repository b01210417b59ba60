"""Keep prepared models on disk, so that each process need not decode the file again."""

import hashlib
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from gnc_core.storage.cache import cache_folder
from gnc_core.storage.drafts import drafted
from gnc_core.storage.sources import source_digest
from inspection_scene.model import Material, Part, TargetModel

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
            return _unpack(header, bytearray(stored.read("data")))
    inputs = _hashes([file])
    model, side_files = make()
    header, data = _pack(model)
    header |= {"code": code, "inputs": _hashes(side_files) | inputs}
    with drafted(entry) as draft, ZipFile(draft, "w") as stored:
        stored.writestr("header", json.dumps(header))
        stored.writestr("data", data)
    return model


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _hashes(paths: Iterable[Path]) -> dict[str, str | None]:
    return {str(p.absolute()): _hash(p.read_bytes()) if p.is_file() else None for p in paths}


def _pack(model: TargetModel) -> tuple[dict[str, Any], bytearray]:
    """Return the model as JSON, whose arrays are places in one block of bytes."""
    data = bytearray()
    materials = {m: i for i, m in enumerate(dict.fromkeys(part.material for part in model.parts))}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            place = {"shape": value.shape, "dtype": value.dtype.str, "offset": len(data)}
            data.extend(value.tobytes() + bytes(-value.nbytes % 16))
            return place
        return materials[value] if isinstance(value, Material) else value

    def record(item: Any) -> dict[str, Any]:
        return {f.name: plain(getattr(item, f.name)) for f in fields(item) if f.name != "parts"}

    header = {
        "model": record(model),
        "materials": [record(material) for material in materials],
        "parts": [record(part) for part in model.parts],
    }
    return header, data


def _unpack(header: dict[str, Any], data: bytearray) -> TargetModel:
    def restore(value: Any) -> Any:
        if isinstance(value, dict):
            return np.ndarray(buffer=data, **value)
        return tuple(value) if isinstance(value, list) else value

    def values(record: dict[str, Any]) -> dict[str, Any]:
        return {name: restore(value) for name, value in record.items()}

    materials = [Material(**values(record)) for record in header["materials"]]
    parts = [Part(**values(p) | {"material": materials[p["material"]]}) for p in header["parts"]]
    return TargetModel(parts=tuple(parts), **values(header["model"]))
