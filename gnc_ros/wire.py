"""Standard ROS messages and their bytes, with no need of ROS.

Messages are built from the classes of `rosbags`. Their CDR bytes go as they are into a bag or
through an rclpy publisher, so one set of converters serves both.
"""

import math
from types import SimpleNamespace
from typing import Any

from rosbags.typesys import Stores, get_typestore

from gnc_ros.topics import Topic

STORE = get_typestore(Stores.ROS2_JAZZY)
ORIGIN_S = 1_000_000_000
"""The ROS time of the mission's epoch. It cannot be zero, which means "not set"."""

Packet = tuple[Topic, bytes]

_PACKAGES = (
    *("builtin_interfaces", "diagnostic_msgs", "geometry_msgs", "nav_msgs", "rosgraph_msgs"),
    *("std_msgs", "tf2_msgs", "trajectory_msgs", "visualization_msgs", "sensor_msgs"),
)
msgs = SimpleNamespace(
    **{
        name.rpartition("/")[2]: cls
        for name, cls in STORE.types.items()
        if name.startswith(_PACKAGES)
    }
)
"""The message classes by their short names: `msgs.Odometry`."""


def pack(topic: Topic, message: Any) -> Packet:
    """Serialise a message for a topic."""
    return topic, bytes(STORE.serialize_cdr(message, topic.type))


def unpack(topic: Topic, data: bytes) -> Any:
    """Return the message in bytes from a topic."""
    return STORE.deserialize_cdr(data, topic.type)


def ros_ns(t_s: float) -> int:
    """Return a mission time as ROS time, in nanoseconds."""
    whole_s = math.floor(t_s)
    return (ORIGIN_S + whole_s) * 10**9 + round((t_s - whole_s) * 1e9)


def stamp(t_s: float) -> Any:
    """Return a mission time as a builtin_interfaces/Time."""
    return msgs.Time(*divmod(ros_ns(t_s), 10**9))


def header(t_s: float, frame: str) -> Any:
    """Return a std_msgs/Header."""
    return msgs.Header(stamp(t_s), frame)


def mission_time_s(message: Any, later: Any = None) -> float:
    """Return the mission time of a message's stamp, or of a Duration after it."""
    time = message.header.stamp
    ns = (time.sec - ORIGIN_S) * 10**9 + time.nanosec
    return (ns if later is None else ns + later.sec * 10**9 + later.nanosec) / 1e9
