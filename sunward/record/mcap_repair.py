"""Closing a copy of an MCAP file whose writer was killed, so that it can be read."""

import struct
from pathlib import Path

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_DATA_END, _FOOTER = 0x0F, 0x02


def is_torn(file: Path) -> bool:
    """Return whether a file begins as MCAP does, but does not end so."""
    with file.open("rb") as stream:
        if stream.read(len(_MAGIC)) != _MAGIC:
            return False
        stream.seek(-len(_MAGIC), 2)
        return stream.read() != _MAGIC


def close_copy(file: Path, copy: Path) -> Path:
    """Copy the whole records, and end them with a footer that has no index."""
    size = file.stat().st_size
    with file.open("rb") as source, copy.open("wb") as out:
        out.write(source.read(len(_MAGIC)))
        while len(head := source.read(_RECORD.size)) == _RECORD.size:
            kind, length = _RECORD.unpack(head)
            if kind in (0, _DATA_END) or length > size - source.tell():
                break
            out.write(head + source.read(length))
        out.write(_RECORD.pack(_DATA_END, 4) + bytes(4))
        out.write(_RECORD.pack(_FOOTER, 20) + bytes(20) + _MAGIC)
    return copy
