"""The topics on the room's side of the bridge. Their stamps are wall-clock times."""

from typing import Any

from gnc_ros.topics import Topic
from gnc_ros.wire import msgs
from testbed_bridge.settings import TestbedSettings

_POSE_TYPES = {"PoseStamped": "geometry_msgs/msg/PoseStamped", "Odometry": "nav_msgs/msg/Odometry"}

BODY_FRAME = "chaser"
ENABLE = "/testbed/enable"
WRENCH = Topic("/testbed/wrench", "geometry_msgs/msg/WrenchStamped", 1)
DUTY = Topic("/testbed/duty", "std_msgs/msg/Float32MultiArray", 1)
FULL_SCALE = Topic("/testbed/full_scale", "geometry_msgs/msg/Wrench", 1)
FAULT = Topic("/testbed/fault", "std_msgs/msg/String", 1)
STATUS = Topic("/testbed/status", "diagnostic_msgs/msg/DiagnosticArray", 1)
TABLE_POSE = Topic("/table/pose", _POSE_TYPES["PoseStamped"], 1)
PX4_POSE = Topic("/px4/pose", _POSE_TYPES["PoseStamped"], 5)


def pose_topic(testbed: TestbedSettings) -> Topic:
    """Return the topic of motion capture."""
    return Topic(testbed.pose_topic, _POSE_TYPES[testbed.pose_type], 10)


def camera_topics(testbed: TestbedSettings) -> tuple[Topic, Topic]:
    """Return the topics of the camera's frames and of its calibration."""
    return (
        Topic(testbed.image_topic, "sensor_msgs/msg/Image", 2),
        Topic(testbed.camera_info_topic, "sensor_msgs/msg/CameraInfo", 1),
    )


def wall_header(time_s: float, frame: str) -> Any:
    """Return a Header stamped with a Unix time."""
    return msgs.Header(msgs.Time(*divmod(round(time_s * 1e9), 10**9)), frame)


def wall_stamp_s(message: Any) -> float:
    """Return a message's stamp."""
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9
