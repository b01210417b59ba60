"""The adapter for a PX4 free-flyer such as ATMOS. It has not run on hardware, or with px4_msgs."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import rclpy
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from gnc_core.errors import InputError
from gnc_ros.convert import pose, xyz
from gnc_ros.node import flight_qos
from gnc_ros.wire import msgs
from testbed_bridge import wiring
from testbed_bridge.px4 import gate as px4_gate
from testbed_bridge.px4.frames import pose_enu, setpoint_frd
from testbed_bridge.px4.parameters import check_failsafe
from testbed_bridge.wall_node import WallNode

_PERIOD_S, _WRENCH_LIFE_S = 0.05, 0.3
_NO_SCALE = (
    "The PX4 adapter has no full scale. Give the mission 'testbed.valves', or give the adapter "
    "full_force_n and full_torque_nm."
)


class Px4Node(WallNode):
    """The bridge's wrench in and setpoints out; PX4's odometry in and, while it is sound, a pose.

    With unsafe parameters it does not start, and without its heartbeat PX4 takes no commands.
    """

    def __init__(self, node: Node, px4: Any) -> None:
        super().__init__(node)
        check_failsafe(node.declare_parameter("px4_params", "").value)
        self._px4, self._wrench, self._heard_s, self._due_s = px4, np.zeros(6), -math.inf, 0.0
        given = [node.declare_parameter(n, 0.0).value for n in ("full_force_n", "full_torque_nm")]
        self._full_scale = self._given_scale = np.repeat(given, 3)
        self._unscaled, self._said = False, ""
        self._gate = px4_gate.PoseGate(
            node.declare_parameter("max_std_m", 0.05).value,
            math.radians(node.declare_parameter("max_std_deg", 5.0).value),
            node.declare_parameter("watch_capture", True).value,
        )
        self._outputs = [
            node.create_publisher(kind, f"fmu/in/{name}", qos_profile_sensor_data)
            for kind, name in (
                (px4.OffboardControlMode, "offboard_control_mode"),
                (px4.VehicleThrustSetpoint, "vehicle_thrust_setpoint"),
                (px4.VehicleTorqueSetpoint, "vehicle_torque_setpoint"),
            )
        ]
        for publisher in self._outputs:
            self.rivals.watch(publisher.topic_name)
        self._hear(px4.VehicleOdometry, px4_gate.ODOMETRY, self._on_odometry)
        self._hear(px4.EstimatorStatusFlags, px4_gate.FLAGS, self._gate.flags)
        self._hear(px4.VehicleOdometry, px4_gate.CAPTURE, self._gate.capture)
        self.advertise(wiring.PX4_POSE)
        self.advertise(wiring.FAULT)
        self.listen(wiring.WRENCH, self._on_wrench)
        self.listen(wiring.FULL_SCALE, self._on_full_scale, flight_qos(wiring.FULL_SCALE))

    def tick(self, now_s: float) -> bool:
        """Keep the offboard heartbeat going, with zeros when the bridge is silent or we stop."""
        if now_s >= self._due_s or self.stopping:
            self._due_s, px4 = now_s + _PERIOD_S, self._px4
            live = now_s - self._heard_s < _WRENCH_LIFE_S and not self.stopping
            wrench = self._wrench if live else np.zeros(6)
            thrust = setpoint_frd(wrench[:3], self._full_scale[:3])
            torque = setpoint_frd(wrench[3:], self._full_scale[3:])
            # PX4 replaces a timestamp of zero by the time of arrival, so no clocks need agree.
            messages = (
                px4.OffboardControlMode(timestamp=0, thrust_and_torque=True),
                px4.VehicleThrustSetpoint(timestamp=0, xyz=thrust),
                px4.VehicleTorqueSetpoint(timestamp=0, xyz=torque),
            )
            for publisher, message in zip(self._outputs, messages, strict=True):
                publisher.publish(message)
            self._report(now_s, live)
        return not self.stopping

    def _report(self, now_s: float, live: bool) -> None:
        """Tell the bridge of a fault, for it to brake, and the operator of every change."""
        self.rivals.forget()
        fault = self.rivals.complaint() or (_NO_SCALE if live and self._unscaled else "")
        if fault:
            self.publish(wiring.FAULT, msgs.String(fault))
        objection = self._gate.objection(now_s)
        text = fault or (f"withholding poses, as {objection}" if objection else "sending poses")
        if text != self._said:
            self._said = text
            with suppress(BrokenPipeError):
                print(f"PX4 adapter: {text}", flush=True)

    def _hear(self, kind: Any, name: str, take: Callable[[float, Any], None]) -> None:
        self.node.create_subscription(
            kind, name, lambda message: take(time.monotonic(), message), qos_profile_sensor_data
        )

    def _on_wrench(self, now_s: float, message: Any) -> None:
        if message.header.frame_id == wiring.BODY_FRAME:  # So that a stray one cannot undo braking.
            self._wrench, self._heard_s = _six(message.wrench), now_s

    def _on_full_scale(self, _now_s: float, message: Any) -> None:
        self._full_scale = np.where(self._given_scale > 0, self._given_scale, _six(message))
        self._unscaled = not self._full_scale.reshape(2, 3).any(axis=1).all()

    def _on_odometry(self, now_s: float, message: Any) -> None:
        self._gate.odometry(now_s, message)
        if not self._gate.objection(now_s):
            r_m, q = pose_enu(message.pose_frame, message.position, message.q)
            head = wiring.wall_header(message.timestamp_sample / 1e6, "room")
            self.publish(wiring.PX4_POSE, msgs.PoseStamped(head, pose(r_m.tolist(), q.tolist())))


def _six(wrench: Any) -> np.ndarray:
    return np.r_[xyz(wrench.force), xyz(wrench.torque)]


def main() -> None:
    """Run the adapter until it is stopped."""
    try:
        from px4_msgs import msg as px4
    except ImportError:
        sys.exit("sunward: px4_msgs is not sourced. Build the version that matches the firmware.")
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    try:
        Px4Node(rclpy.create_node("px4_adapter"), px4).spin()
    except InputError as error:
        print(f"sunward: {error}", file=sys.stderr)
        sys.exit(2)
