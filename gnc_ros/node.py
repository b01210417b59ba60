"""What all nodes share: topics in, topics out, and a loop that waits on stamps."""

import math
import signal
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosidl_runtime_py.utilities import get_message

from gnc_core.errors import InputError
from gnc_ros.inbox import Inbox, StreamError, Waiting
from gnc_ros.outbox import Outbox
from gnc_ros.rivals import NAMING_S, Rivals
from gnc_ros.topics import BACKLOG, CAMERA_INFO, POIS, Topic
from gnc_ros.wire import Packet

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
    from rclpy.experimental import EventsExecutor as Executor
except ImportError:  # Humble, and the first releases of Jazzy
    from rclpy.qos_event import SubscriptionEventCallbacks

    Executor = SingleThreadedExecutor

_START_UP_S = 300.0
_POLL_S = 0.1
_FOR_USERS = CAMERA_INFO, POIS
"""Only a user's inspection node steers by these, so their own publishers guard them."""


class LockstepNode:
    """A node whose work is one generator, `run`, which reads the inbox and sends packets.

    Every topic is transient-local, so nodes may start in any order and lose nothing.
    A second publisher on any input stops the node.
    """

    def __init__(
        self,
        node: Node,
        inputs: Iterable[Topic],
        outputs: Iterable[Topic],
        timeout_s: float = math.inf,
    ) -> None:
        self.node, self.inbox, self.outbox = node, Inbox(), Outbox()
        self.started = False
        """Until this is set, the watchdog allows for the other nodes' start-up."""
        self.stopping = False
        """Set this to leave `spin`."""
        self._timeout_s = timeout_s
        self._arrived: set[Topic] = set()
        self._rivals = Rivals(node)
        self._publishers = {
            topic: node.create_publisher(get_message(topic.type), topic.name, flight_qos(topic))
            for topic in outputs
        }
        for topic in self._publishers.keys() & _FOR_USERS:
            self._rivals.watch(topic.name)
        for topic in inputs:
            node.create_subscription(
                get_message(topic.type),
                topic.name,
                self._receiver(topic),
                flight_qos(topic, BACKLOG),
                event_callbacks=guard(self._rivals, topic),
                raw=True,
            )

    def run(self) -> Waiting[None]:
        """Do the node's work, yielding each topic that it has to wait for."""
        raise NotImplementedError

    def each_second(self, awaited: Topic, waited_s: float) -> None:
        """Do what goes by the wall clock."""

    def send(self, packets: Iterable[Packet]) -> None:
        """Publish packets."""
        for topic, data in packets:
            self._publishers[topic].publish(data)

    def spin(self) -> None:
        """Run until told to stop. Signals take effect between messages, never within a write."""
        hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
        for number in (signal.SIGINT, signal.SIGTERM, *hang_up):  # `nohup` still holds.
            signal.signal(number, lambda *_: setattr(self, "stopping", True))
        executor, work = Executor(), self.run()
        executor.add_node(self.node)
        awaited = next(work, None)
        heard_at = ticked_at = time.monotonic()
        try:
            while not (self.stopping or self._rivals.topic):
                executor.spin_once(timeout_sec=_POLL_S)
                if awaited in self._arrived and not self._rivals.topic:
                    self._arrived.clear()
                    awaited, heard_at = next(work, None), time.monotonic()
                if awaited and (now := time.monotonic()) - ticked_at >= 1:
                    # A whole graph that was suspended for a while has not gone silent.
                    heard_at = now if now - ticked_at > 2 else heard_at
                    ticked_at = now
                    self._watch(awaited, now - heard_at)
        except Exception:
            # A rival's message can break the work before any other sign of it has come.
            self._listen(executor, _POLL_S, lambda: bool(self._rivals.topic))
            self._rivals.look()
            self._blame_any_rival(executor)
            raise
        else:
            self._blame_any_rival(executor)
        finally:
            work.close()
            executor.shutdown()

    def _blame_any_rival(self, executor: Any) -> None:
        if self._rivals.topic:
            self._listen(executor, NAMING_S, self._rivals.named)
            raise StreamError(self._rivals.complaint())

    def _listen(self, executor: Any, span_s: float, enough: Callable[[], bool]) -> None:
        end_s = time.monotonic() + span_s
        while not enough() and time.monotonic() < end_s:
            executor.spin_once(timeout_sec=_POLL_S / 10)

    def _watch(self, awaited: Topic, waited_s: float) -> None:
        self.each_second(awaited, waited_s)
        self._rivals.look()
        if awaited.name in self._rivals.mismatched:
            node = " and ".join(self._rivals.publishers(awaited.name)) or "a node that has left"
            raise InputError(
                f"The publisher of {awaited.name}, {node}, has a QoS that can lose messages. "
                "Make it reliable and transient-local."
            )
        if waited_s > max(self._timeout_s, 0 if self.started else _START_UP_S):
            raise StreamError(
                f"Nothing came on {awaited.name} for {waited_s:.0f} s. The node that publishes it "
                "is stuck; if it is only slow, raise timeout:=SECONDS."
            )

    def _receiver(self, topic: Topic) -> Any:
        def receive(data: bytes) -> None:
            if self._rivals.admits(topic, data):
                self.inbox.put(topic, data)
                self._arrived.add(topic)

        return receive


def guard(rivals: Rivals, topic: Topic) -> SubscriptionEventCallbacks:
    """Watch a topic for rivals, and return the callbacks that its subscription needs for that."""
    rivals.watch(topic.name)
    events = SubscriptionEventCallbacks(incompatible_qos=partial(rivals.on_mismatch, topic.name))
    events.matched = partial(rivals.on_match, topic.name)  # Humble ignores it.
    return events


def flight_qos(topic: Topic, depth: int | None = None) -> QoSProfile:
    """Return the QoS of the flight's topics: reliable and transient-local."""
    return QoSProfile(depth=depth or topic.depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
