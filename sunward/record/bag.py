"""Writing a flight as a rosbag2, on the topics of the ROS graph. It needs no ROS."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import interfaces as ros
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from gnc_core.messages import Step
from gnc_ros import topics
from gnc_ros.outbox import Outbox
from gnc_ros.topics import Topic
from gnc_ros.wire import STORE, Packet, ros_ns
from orbit_sim.grading.area import AreaGrades
from sunward.interrupts import uninterrupted
from sunward.record.telemetry import Telemetry
from sunward.sides.grading import Grading


class FlightLog:
    """Writes `bag/` if `record.bag` is set, and hands telemetry to `publish` if that is given.

    As a context manager it closes the bag however the flight ends, so the bag stays readable.
    """

    def __init__(
        self,
        grading: Grading,
        folder: Path,
        provenance: dict[str, Any],
        publish: Callable[[list[Packet]], None] | None = None,
    ) -> None:
        self._mission, self._pinhole = grading.world.mission, grading.world.camera.pinhole
        self._folder, self._provenance = folder, provenance
        self._publish, self._telemetry, self._outbox = publish, Telemetry(grading), Outbox()
        self._writer: Writer | None = None
        self._connections: dict[Topic, ros.Connection] = {}

    def __enter__(self) -> "FlightLog":
        try:
            with uninterrupted():
                self._begin()
        except BaseException:  # `with` does not close what it has yet to enter.
            self.__exit__()
            raise
        return self

    def _begin(self) -> None:
        if self._mission.record.bag:
            writer = Writer(self._folder / "bag", version=8, storage_plugin=StoragePlugin.MCAP)
            writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
            writer.open()
            self._writer = writer
            extra = self._mission.extra_topics + (topics.SURVEY if self._mission.surveys else ())
            for topic in (*topics.STEP, *extra, topics.CAMERA_INFO, *topics.TELEMETRY):
                self._connections[topic] = writer.add_connection(
                    topic.name, topic.type, typestore=STORE, offered_qos_profiles=[_qos(topic)]
                )
        if self._writer or self._publish:
            mission_yaml = (self._folder / "mission.yaml").read_text("utf-8")
            self._report(0.0, self._telemetry.first(mission_yaml, self._provenance))

    def __exit__(self, *_: object) -> None:
        if self._writer:
            with uninterrupted():
                self._writer.close()

    def step(self, step: Step, inspected_s: np.ndarray, area: AreaGrades | None) -> None:
        """Take in one step, given when each POI was inspected, and any surface map."""
        if self._writer:
            self._write(step.plan.t_s, self._outbox.step(step, self._pinhole))
        if self._writer or self._publish:
            self._report(step.plan.t_s, self._telemetry.step(step, inspected_s, area))

    def _report(self, t_s: float, packets: list[Packet]) -> None:
        self._write(t_s, packets)
        if self._publish:
            self._publish(packets)

    def _write(self, t_s: float, packets: list[Packet]) -> None:
        if self._writer and packets:
            time_ns = ros_ns(t_s)
            for topic, data in packets:
                self._writer.write(self._connections[topic], time_ns, data)


def _qos(topic: Topic) -> ros.Qos:
    """Return the graph's QoS, which `ros2 bag play` then offers."""
    default = ros.QosTime(0, 0)
    return ros.Qos(
        history=ros.QosHistory.KEEP_LAST,
        depth=topic.depth,
        reliability=ros.QosReliability.RELIABLE,
        durability=ros.QosDurability.TRANSIENT_LOCAL,
        deadline=default,
        lifespan=default,
        liveliness=ros.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=default,
        avoid_ros_namespace_conventions=False,
    )
