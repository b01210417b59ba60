"""Reading a flight back from a rosbag2: ours, or what `ros2 bag record` made of our topics."""

import json
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Reader, ReaderError

from gnc_core.errors import InputError
from gnc_core.messages import Step
from gnc_ros import topics
from gnc_ros.convert import cloud_column
from gnc_ros.inbox import Inbox, StreamError
from gnc_ros.topics import Topic
from gnc_ros.wire import Packet, unpack
from sunward.mission.dotted_keys import nested
from sunward.mission.file import parse_settings
from sunward.mission.settings import Mission
from sunward.mission.validation import validate
from sunward.record.torn_mcap import is_torn, torn_packets


@dataclass(frozen=True)
class Bag:
    """A rosbag2 folder, or one of its files, in MCAP or sqlite3. It may end abruptly."""

    path: Path

    @cached_property
    def mission(self) -> Mission:
        """The resolved mission."""
        tree = parse_settings(self._first(topics.MISSION).data, f"The mission in '{self.path}'")
        return validate(Mission, nested(tree))

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The renderer, weights and versions, as in summary.json."""
        return json.loads(self._first(topics.PROVENANCE).data)

    @cached_property
    def pois_m(self) -> np.ndarray:
        """The POIs in the target frame, shape (N, 3)."""
        cloud = self._first(topics.POIS)
        return np.column_stack([cloud_column(cloud, axis) for axis in "xyz"])

    def steps(self) -> Iterator[Step]:
        """Yield each step that the bag holds whole.

        A recording that began late, or that dropped messages, has gaps: there a step's time is
        not the `next_s` of the plan before it. One that lacks /mission lacks the seed, so its
        `admitted` are drawn with seed 0.
        """
        optional = *topics.SENSORS, topics.HEALTH, *topics.DUMPS, *topics.SURVEY
        inbox, extra = Inbox(), {topic for topic, _ in self.packets(optional)}
        extra -= set() if extra >= set(topics.SURVEY) else set(topics.SURVEY)
        seed = self.mission.seed if next(self.packets([topics.MISSION]), None) else 0
        joined = _join(inbox, extra, seed)
        for topic, data in self.packets((*topics.STEP, *extra)):
            inbox.put(topic, data)
            while isinstance(step := next(joined), Step):
                yield step

    def packets(self, wanted: Iterable[Topic]) -> Iterator[Packet]:
        """Yield the messages of some topics, in the order recorded."""
        by_name = {topic.name: topic for topic in wanted}
        try:
            for reader in self._readers:
                if isinstance(reader, Path):
                    yield from torn_packets(reader, by_name)
                    continue
                found = [c for c in reader.connections if c.topic in by_name]
                for connection, _, data in reader.messages(found) if found else ():
                    yield by_name[connection.topic], data
        except (ReaderError, FileNotFoundError) as error:
            raise InputError(f"'{self.path}' is not a readable rosbag2: {error}") from error

    @cached_property
    def _readers(self) -> list[Reader | Path]:
        """Of the folder if it is whole; or else of its files, with a torn one left as a path.

        Opening is slow, so they stay open as long as this object lives.
        """
        stack, files = ExitStack(), storage_files(self.path)
        weakref.finalize(self, stack.close)
        torn = [file for file in files if is_torn(file)]
        if not files or ((self.path / "metadata.yaml").is_file() and not torn):
            return [stack.enter_context(Reader(self.path))]
        return [file if file in torn else stack.enter_context(Reader(file)) for file in files]

    def _first(self, topic: Topic) -> Any:
        for packet in self.packets([topic]):
            return unpack(*packet)
        raise InputError(f"'{self.path}' has nothing on {topic.name}. Record all of the topics.")


def storage_files(path: Path) -> list[Path]:
    """Return the MCAP and sqlite3 files at a path, in the order of a split recording."""
    files = [file for file in (path, *path.glob("*")) if file.suffix in (".mcap", ".db3")]
    return sorted(filter(Path.is_file, files), key=lambda file: (len(file.name), file.name))


def _join(inbox: Inbox, extra: set[Topic], seed: int) -> Iterator[Step | Topic]:
    """Yield steps, or the topic waited for. After a gap, pick up from the next plan."""
    plan, lost = None, False
    while True:
        try:
            if lost:
                plan = yield from inbox.plan()
            step = yield from inbox.step(plan, seed, extra)
            plan, lost = step.plan, False
            yield step
        except StreamError:
            lost = True
