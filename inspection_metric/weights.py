"""A learned metric's weights: one ONNX file, with all else that it needs in the metadata."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from gnc_core.errors import InputError

FORMAT = 1
SHIPPED = Path(__file__).parent / "data"
MAX_BYTES = 50_000_000
_BATCH_BYTES = 1_600_000
_SEAL = b"sunward-sha256:"
_BLANK = _SEAL + b"0" * 64
"""Stands in the checksum's place while the checksum is taken."""


class Weights:
    """A network on ONNX Runtime."""

    def __init__(self, path: Path, metric: str, threads: int = 1) -> None:
        from inspection_metric.runtime import open_session

        fix = "Point 'metrics.weights' at a file from `sunward train`, or train this one again."
        if not path.is_file():
            raise InputError(f"There is no weights file {path}. {fix}")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path} is over {MAX_BYTES // 10**6} MB, too large for weights. {fix}"
            )
        content = path.read_bytes()
        before, _, after = content.partition(_SEAL)
        if _sealed(before + _BLANK + after[64:]) != content:
            raise InputError(f"{path} is damaged, or is not a Sunward weights file. {fix}")
        self.sha256 = hashlib.sha256(content).hexdigest()
        self._session = open_session(content, threads)
        self.metadata = json.loads(self._session.get_modelmeta().custom_metadata_map["sunward"])
        found = self.metadata["metric"], self.metadata["format"]
        if found != (metric, FORMAT):
            raise InputError(
                f"{path} holds '{found[0]}' weights in format {found[1]}, and '{metric}' weights "
                f"in format {FORMAT} are needed. {fix}"
            )

    def run(self, **inputs: np.ndarray) -> list[np.ndarray]:
        """Return the network's outputs, by row. An input with one row serves every row."""
        rows = max(map(len, inputs.values()))
        size = _BATCH_BYTES // (1 + sum(a[:1].nbytes for a in inputs.values())) or 1
        batches = [
            self._session.run(
                None, {name: a[i : i + size] if len(a) > 1 else a for name, a in inputs.items()}
            )
            for i in range(0, max(rows, 1), size)
        ]
        return [np.concatenate(output) for output in zip(*batches, strict=True)]


def save_weights(path: Path, graph: bytes, metric: str, **metadata: Any) -> None:
    """Write an ONNX graph with JSON metadata and a checksum."""
    import onnx

    model = onnx.load_from_string(graph)
    header = json.dumps({"metric": metric, "format": FORMAT} | metadata)
    onnx.helper.set_model_props(model, {"checksum": _BLANK.decode(), "sunward": header})
    path.write_bytes(_sealed(model.SerializeToString()))


def _sealed(content: bytes) -> bytes:
    return content.replace(_BLANK, _SEAL + hashlib.sha256(content).hexdigest().encode(), 1)
