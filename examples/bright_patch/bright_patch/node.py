"""An inspection node that imports nothing from Sunward.

It admits each POI that faces the camera and whose pixel is well exposed. It knows nothing of
occlusion, so a POI behind a bright panel passes too.
"""

import signal

import numpy as np
import rclpy
from message_filters import Subscriber, TimeSynchronizer
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.wait_for_message import wait_for_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from sensor_msgs_py.point_cloud2 import create_cloud, read_points
from tf2_msgs.msg import TFMessage

QOS = QoSProfile(depth=32, durability=DurabilityPolicy.TRANSIENT_LOCAL)
FIELDS = [
    PointField(name="id", offset=0, datatype=PointField.UINT32, count=1),
    PointField(name="nu", offset=4, datatype=PointField.FLOAT32, count=1),
]


def matrix(r: object, q: object) -> np.ndarray:
    """Return the 4x4 transform of a position and a quaternion."""
    T = np.eye(4)
    T[:3, :3], T[:3, 3] = Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(), (r.x, r.y, r.z)
    return T


class BrightPatch(Node):
    def __init__(self) -> None:
        super().__init__("bright_patch")
        pois = read_points(wait_for_message(PointCloud2, self, "/pois", qos_profile=QOS)[1])
        self.r_target_m = np.c_[pois["x"], pois["y"], pois["z"]]
        self.normal_target = np.c_[pois["normal_x"], pois["normal_y"], pois["normal_z"]]
        mount = wait_for_message(TFMessage, self, "/tf_static", qos_profile=QOS)[1].transforms[0]
        self.T_chaser_cam = matrix(mount.transform.translation, mount.transform.rotation)

        self.publisher = self.create_publisher(PointCloud2, "/observations", QOS)
        inputs = [
            Subscriber(self, Image, "/camera/image", qos_profile=QOS),
            Subscriber(self, CameraInfo, "/camera/camera_info", qos_profile=QOS),
            Subscriber(self, Odometry, "/estimate/chaser", qos_profile=QOS),
            Subscriber(self, Odometry, "/estimate/target", qos_profile=QOS),
        ]
        TimeSynchronizer(inputs, QOS.depth).registerCallback(self.on_frame)

    def on_frame(self, image: Image, info: CameraInfo, chaser: Odometry, target: Odometry) -> None:
        T_hill_chaser = matrix(chaser.pose.pose.position, chaser.pose.pose.orientation)
        T_hill_target = matrix(target.pose.pose.position, target.pose.pose.orientation)
        T_target_cam = np.linalg.inv(T_hill_target) @ T_hill_chaser @ self.T_chaser_cam
        ray_m = self.r_target_m - T_target_cam[:3, 3]
        uvw = ray_m @ T_target_cam[:3, :3] @ info.k.reshape(3, 3).T
        u, v = np.rint(uvw[:, :2] / uvw[:, 2:]).astype(int).T

        inside = (uvw[:, 2] > 0) & (u >= 0) & (u < image.width) & (v >= 0) & (v < image.height)
        facing = -np.sum(ray_m * self.normal_target, 1) > 0.5 * np.linalg.norm(ray_m, axis=1)
        ids = np.flatnonzero(inside & facing)
        pixels = np.asarray(image.data).reshape(image.height, image.width, 3)
        brightness = pixels[v[ids], u[ids]].mean(axis=1) / 255
        nu = 1.0 * ((brightness > 0.15) & (brightness < 0.95))
        # Every frame needs an answer with its own stamp, even an empty one.
        self.publisher.publish(create_cloud(image.header, FIELDS, list(zip(ids, nu, strict=True))))


def main() -> None:
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    rclpy.spin(BrightPatch())
