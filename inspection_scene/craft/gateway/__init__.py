"""The built-in target: a stand-in for the Lunar Gateway, authored in code as a USD stage."""

import hashlib
import json
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gnc_core.storage.cache import cache_folder
from gnc_core.storage.sources import source_digest


def gateway_stage_path() -> Path:
    """Return the cached stage, authoring it first if it is damaged or its code has changed."""
    folder = cache_folder("gateway") / source_digest(__name__)[:16]
    path, checksums = folder / "gateway.usdc", folder / "checksums.json"
    with suppress(OSError, ValueError):
        stored = json.loads(checksums.read_bytes())
        if stored == _checksums(folder / name for name in stored):
            return path
    from inspection_scene.craft.gateway.stage import write_stage

    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        write_stage(Path(scratch, path.name))
        drafts = sorted(Path(scratch).iterdir())
        Path(scratch, checksums.name).write_text(json.dumps(_checksums(drafts)))
        folder.mkdir(exist_ok=True)
        # Processes that race write the same bytes.
        for draft in (*drafts, Path(scratch, checksums.name)):
            draft.replace(folder / draft.name)
    return path


def _checksums(files: Iterable[Path]) -> dict[str, str]:
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
