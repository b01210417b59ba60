"""Noticing a second publisher on a topic that steers the flight."""

import struct
from collections import defaultdict, deque
from typing import Any

from gnc_ros import topics
from gnc_ros.topics import Topic

NAMING_S = 1.0
"""How long to wait for a rival's name, which can come later than its messages."""

_CDR_HEADER_BYTES = 4
"""In every message that steers the flight, the stamp comes next."""
_UNKNOWN = "_NODE_NAME_UNKNOWN_"
_SENT_ONCE = topics.GOAL, topics.SHOT, topics.PATH, topics.SLEW


class Rivals:
    """Gathers the signs of a second publisher. Each covers a gap in the others.

    The graph has names, but lags. The middleware's events are prompt, but Humble has none for a
    publisher that matches. Stamps betray one that had gone before anybody looked.
    """

    def __init__(self, node: Any) -> None:
        self.topic = ""
        """The first topic that had a rival."""
        self.mismatched: set[str] = set()
        """Topics with a publisher whose QoS keeps its messages from us."""
        self._node, self._certain = node, False
        self._names: dict[str, dict[bytes, str]] = {}
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._heard: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=topics.HISTORY))

    def watch(self, name: str) -> None:
        """Add a topic, by its full name."""
        self._names.setdefault(name, {})

    def look(self, *names: str) -> None:
        """Ask the graph who publishes on these topics, or on all."""
        for name in names or self._names:
            publishers, known = self._node.get_publishers_info_by_topic(name), self._names[name]
            for info in publishers:
                if info.node_name != _UNKNOWN:
                    node = f"{info.node_namespace.rstrip('/')}/{info.node_name}"
                    known[bytes(info.endpoint_gid)] = node
            if len(publishers) > 1:
                self._found(name)

    def on_match(self, name: str, event: Any) -> None:
        """Take in that a publisher came or went.

        The event's total would not do: it also counts one that is found again after a pause.
        """
        if event.current_count > 1:
            self._found(name)
        self.look(name)

    def on_mismatch(self, name: str, _event: Any) -> None:
        """Take in a publisher with other QoS. It may still reach other subscribers."""
        self.mismatched.add(name)
        if name in self._stamps:
            self._found(name)
        self.look(name)

    def admits(self, topic: Topic, data: bytes) -> bool:
        """Take in a packet of the flight, and return whether to use it.

        The flight's own nodes never give two messages one stamp. An exact copy is no sign of a
        rival: Cyclone DDS sends a publisher's history again after a long pause.
        """
        name, heard, digest = topic.name, self._heard[topic.name], hash(data)
        if name in self.mismatched:
            self.on_stray(name)
        if digest in heard:
            return topic in _SENT_ONCE  # A planner may go back to an earlier one.
        heard.append(digest)
        stamp = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, _CDR_HEADER_BYTES)
        last, self._stamps[name] = self._stamps.get(name), stamp
        if last and (stamp == last or (stamp < last and topic not in _SENT_ONCE)):
            self.topic = self.topic or name
            self.look(name)
        return self.topic != name

    def on_stray(self, name: str) -> None:
        """Take in a message that shows that there are two publishers."""
        self._found(name)
        self.look(name)

    def forget(self) -> None:
        """Let go of any rival that has left."""
        self.topic, self._certain = "", False
        self.mismatched.clear()
        for known in self._names.values():
            known.clear()
        self.look()

    def publishers(self, name: str) -> list[str]:
        """Return the nodes that have been seen to publish on a topic."""
        self.look(name)
        return sorted(self._names[name].values())

    def named(self) -> bool:
        """Return whether the rival's name is known."""
        return len(self.publishers(self.topic)) > 1

    def complaint(self) -> str:
        """Return what is wrong and how to mend it, or nothing."""
        if not self.topic:
            return ""
        nodes = self.publishers(self.topic)
        fix = "Stop the one that is not part of this flight, or give it another ROS_DOMAIN_ID."
        if len(nodes) > 1:
            return f"{self.topic} has more than one publisher: {' and '.join(nodes)}. {fix}"
        ours = nodes[0] if nodes else "its own"
        if self._certain:
            return f"{self.topic} had a publisher besides {ours}, which gave no name. {fix}"
        return (
            f"{self.topic} had a stamp twice or out of order. Either a second publisher came and "
            f"went, or {ours} is at fault. One node must publish each stamp once, in order."
        )

    def _found(self, name: str) -> None:
        self.topic = self.topic or name
        self._certain |= name == self.topic
