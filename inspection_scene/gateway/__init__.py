"""The built-in target: a stand-in for the Lunar Gateway, authored in code as a USD stage."""

import hashlib
import tempfile
from pathlib import Path

from gnc_core.cache import cache_folder


def gateway_stage_path() -> Path:
    """Return the cached stage, authoring it first if the code behind it has changed."""
    package = Path(__file__).parent
    sources = [*sorted(package.glob("*.py")), package.with_name("write_usd.py")]
    key = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    cache = cache_folder("gateway")
    path = cache / key / "gateway.usdc"
    if not path.exists():
        from inspection_scene.gateway.stage import write_stage

        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            draft = Path(scratch) / key
            draft.mkdir()
            write_stage(draft / path.name)
            try:
                draft.rename(path.parent)
            except OSError:
                if not path.exists():  # Otherwise another process finished the same stage first.
                    raise
    return path
