"""A user's files, packed so that a worker with no shared disk can use them."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gnc_core.errors import InputError
from gnc_core.storage.cache import cache_folder
from gnc_core.storage.drafts import drafted

MAX_BYTES = 10**9


@dataclass(frozen=True, eq=False)
class Parcel:
    """A file and its side files, by their paths under the folder that holds them all."""

    main: str
    """The path that `unpack` returns: "." for the folder itself."""
    files: dict[str, bytes]

    @classmethod
    def of(cls, main: Path, side_files: set[Path]) -> "Parcel":
        """Read the files. Side files that do not exist are left out."""
        main = Path(os.path.abspath(main))
        paths = sorted({main} | {Path(os.path.abspath(p)) for p in side_files if p.is_file()})
        if not main.is_file():
            raise InputError(f"There is no file {main}. Correct its path.")
        if sum(path.stat().st_size for path in paths) > MAX_BYTES:
            raise InputError(
                f"{main} and its side files are over 1 GB, the most that is sent to workers. "
                "Decimate the model or shrink its textures."
            )
        root = os.path.commonpath([path.parent for path in paths])
        files = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
        return cls(main.relative_to(root).as_posix(), files)

    @cached_property
    def digest(self) -> str:
        """Names the parcel by all that it holds."""
        hashes = [(key, hashlib.sha256(content).hexdigest()) for key, content in self.files.items()]
        return hashlib.sha256(repr((self.main, hashes)).encode()).hexdigest()[:32]

    def unpack(self) -> Path:
        """Return the main file's place in this machine's cache, writing what is not whole there."""
        folder = cache_folder("parcels") / self.digest
        for name, content in self.files.items():
            if not (path := folder / name).is_file() or path.read_bytes() != content:
                path.parent.mkdir(parents=True, exist_ok=True)
                with drafted(path) as draft:
                    draft.write_bytes(content)
        return folder / self.main
