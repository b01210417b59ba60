"""Reading an MCAP file whose writer was killed, which rosbags refuses."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from mcap.reader import NonSeekingReader
from mcap.writer import MCAP0_MAGIC

from gnc_ros.topics import Topic
from gnc_ros.wire import Packet


def is_torn(file: Path) -> bool:
    """Return whether a file begins as MCAP does, but does not end so."""
    with file.open("rb") as stream:
        if stream.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            return False
        stream.seek(-len(MCAP0_MAGIC), 2)
        return stream.read() != MCAP0_MAGIC


def torn_packets(file: Path, by_name: Mapping[str, Topic]) -> Iterator[Packet]:
    """Yield the messages of some topics that come before the tear."""
    with file.open("rb") as stream, suppress(Exception):  # Bad bytes can raise anything.
        messages = NonSeekingReader(stream).iter_messages(by_name, log_time_order=False)
        yield from ((by_name[channel.topic], message.data) for _, channel, message in messages)
