"""The adapter for a PX4 free-flyer such as ATMOS. It has not run on hardware, or with px4_msgs."""

import math
import sys
import time
from typing import Any

import numpy as np
import rclpy
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from gnc_ros.convert import pose, xyz
from gnc_ros.wire import msgs
from testbed_bridge import wiring
from testbed_bridge.px4 import pose_enu, setpoint_frd
from testbed_bridge.wall_node import WallNode

_PERIOD_S, _WRENCH_LIFE_S = 0.05, 0.3


class Px4Node(WallNode):
    """The bridge's wrench in and setpoints out; PX4's odometry in and a pose out."""

    def __init__(self, node: Node, px4: Any) -> None:
        super().__init__(node)
        self._px4, self._wrench, self._heard_s, self._due_s = px4, np.zeros(6), -math.inf, 0.0
        self._full_force_n = node.declare_parameter("full_force_n", 3.0).value
        self._full_torque_nm = node.declare_parameter("full_torque_nm", 0.72).value
        self._outputs = [
            node.create_publisher(kind, f"fmu/in/{name}", qos_profile_sensor_data)
            for kind, name in (
                (px4.OffboardControlMode, "offboard_control_mode"),
                (px4.VehicleThrustSetpoint, "vehicle_thrust_setpoint"),
                (px4.VehicleTorqueSetpoint, "vehicle_torque_setpoint"),
            )
        ]
        node.create_subscription(
            px4.VehicleOdometry, "fmu/out/vehicle_odometry", self._on_pose, qos_profile_sensor_data
        )
        self.advertise(wiring.PX4_POSE)
        self.listen(wiring.WRENCH, self._on_wrench)

    def tick(self, now_s: float) -> bool:
        """Keep the offboard heartbeat going, with zeros when the bridge is silent or we stop."""
        if now_s >= self._due_s or self.stopping:
            self._due_s, px4, stamp_us = now_s + _PERIOD_S, self._px4, time.time_ns() // 1000
            live = now_s - self._heard_s < _WRENCH_LIFE_S and not self.stopping
            force_n, torque_nm = np.split(self._wrench if live else np.zeros(6), 2)
            thrust = setpoint_frd(force_n, self._full_force_n)
            torque = setpoint_frd(torque_nm, self._full_torque_nm)
            messages = (
                px4.OffboardControlMode(timestamp=stamp_us, thrust_and_torque=True),
                px4.VehicleThrustSetpoint(timestamp=stamp_us, xyz=thrust),
                px4.VehicleTorqueSetpoint(timestamp=stamp_us, xyz=torque),
            )
            for publisher, message in zip(self._outputs, messages, strict=True):
                publisher.publish(message)
        return not self.stopping

    def _on_wrench(self, now_s: float, message: Any) -> None:
        self._wrench = np.r_[xyz(message.wrench.force), xyz(message.wrench.torque)]
        self._heard_s = now_s

    def _on_pose(self, message: Any) -> None:
        r_m, q = pose_enu(message.pose_frame, message.position, message.q)
        head = wiring.wall_header(message.timestamp_sample / 1e6, "room")
        self.publish(wiring.PX4_POSE, msgs.PoseStamped(head, pose(r_m.tolist(), q.tolist())))


def main() -> None:
    """Run the adapter until it is stopped."""
    try:
        from px4_msgs import msg as px4
    except ImportError:
        sys.exit("sunward: px4_msgs is not sourced. Build the version that matches the firmware.")
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    Px4Node(rclpy.create_node("px4_adapter"), px4).spin()
