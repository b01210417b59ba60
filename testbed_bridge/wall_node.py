"""What the nodes that go by the wall clock share."""

import gc
import signal
import time
from collections.abc import Callable, Iterable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosidl_runtime_py.utilities import get_message

from gnc_ros.node import Executor, guard
from gnc_ros.rivals import Rivals
from gnc_ros.topics import Topic
from gnc_ros.wire import Packet, pack, unpack

_POLL_S = 0.01


class WallNode:
    """A node whose work is `tick`, called after each message and at least every 10 ms or so.

    Its time is the steady clock, which does not jump when the date is set.
    """

    def __init__(self, node: Node) -> None:
        self.node, self.stopping, self.rivals = node, False, Rivals(node)
        self.publishers: dict[Topic, Any] = {}

    def tick(self, now_s: float) -> bool:
        """Do what is due, and return whether to go on. A signal only sets `stopping`."""
        raise NotImplementedError

    def advertise(self, topic: Topic, qos: QoSProfile | None = None) -> None:
        """Add a publisher. By default it is reliable, which suits any subscriber."""
        kind = get_message(topic.type)
        self.publishers[topic] = self.node.create_publisher(kind, topic.name, qos or topic.depth)

    def listen(
        self,
        topic: Topic,
        take: Callable[[float, Any], None],
        qos: QoSProfile | None = None,
        guarded: bool = False,
    ) -> None:
        """Hand each message on with its time of arrival. Best effort suits any publisher.

        If the topic is `guarded`, a second publisher on it shows in `rivals`.
        """
        self.node.create_subscription(
            get_message(topic.type),
            topic.name,
            lambda data: take(time.monotonic(), unpack(topic, data)),
            qos or best_effort(topic),
            event_callbacks=guard(self.rivals, topic) if guarded else None,
            raw=True,
        )

    def publish(self, topic: Topic, message: Any) -> None:
        """Publish a message."""
        self.send([pack(topic, message)])

    def send(self, packets: Iterable[Packet]) -> None:
        """Publish packets."""
        for topic, data in packets:
            self.publishers[topic].publish(data)

    def spin(self) -> None:
        """Run until `tick` says to stop."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "stopping", True))
        gc.freeze()  # Or a full collection would walk all that start-up loaded, and stall us.
        executor = Executor()
        executor.add_node(self.node)
        try:
            while self.tick(time.monotonic()):
                executor.spin_once(timeout_sec=_POLL_S)
        finally:
            executor.shutdown()


def best_effort(topic: Topic) -> QoSProfile:
    """Return the QoS of sensor data."""
    return QoSProfile(depth=topic.depth, reliability=ReliabilityPolicy.BEST_EFFORT)
