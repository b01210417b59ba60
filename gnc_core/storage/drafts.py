"""Writing a file so that neither a reader nor a crash ever meets half of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """Yield a place to write, which replaces `path` in one move if the block ends well."""
    with TemporaryDirectory(prefix=".draft", dir=path.parent) as scratch:
        yield Path(scratch, path.name)
        Path(scratch, path.name).replace(path)
