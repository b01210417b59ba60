"""The emulated table's nodes. To the bridge they look like a laboratory."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from std_srvs.srv import SetBool

from gnc_ros import convert
from gnc_ros.wire import msgs
from orbit_sim.imager import Imager
from testbed_bridge import wiring
from testbed_bridge.body import Body
from testbed_bridge.room_log import RoomLog
from testbed_bridge.scaling import Scaling
from testbed_bridge.settings import TestbedSettings
from testbed_bridge.table import Table
from testbed_bridge.wall_node import WallNode, best_effort

_REPORT_S, _ASK_S, _LINGER_S = 0.02, 0.5, 2.0


class TableNode(WallNode):
    """Duty cycles or a wrench in, poses out. Told to end, it stays while the bridge brakes."""

    def __init__(self, node: Node, testbed: TestbedSettings, table: Table, folder: Path) -> None:
        super().__init__(node)
        self._testbed, self._table, self._log = testbed, table, RoomLog(folder / "table.csv")
        self._poses = wiring.pose_topic(testbed)
        for topic in (self._poses, wiring.TABLE_POSE):
            self.advertise(topic, best_effort(topic))
        self.listen(wiring.DUTY if testbed.valves else wiring.WRENCH, self._on_command)
        self._enable = node.create_client(SetBool, wiring.ENABLE)
        self._answer: Any = None
        self._steady_s, self._unix_s = time.monotonic(), time.time()
        self._report_s = self._ask_s = self._commanded_s = 0.0

    def tick(self, now_s: float) -> bool:
        """Bring the table up to the present."""
        table = self._table
        for t_s, r_m, q in table.advance(now_s - self._steady_s):
            self.publish(self._poses, self._pose(t_s, r_m, q, self._testbed.pose_type))
        if table.t_s >= self._report_s:
            self._report_s, body = table.t_s + _REPORT_S - 1e-6, table.body
            self._log.write(self._steady_s + table.t_s, body)
            self.publish(wiring.TABLE_POSE, self._pose(table.t_s, body.r_m, body.q_room_body_xyzw))
        if self._testbed.emulation.enables and now_s >= self._ask_s:
            self._ask_s, answer = now_s + _ASK_S, self._answer
            refused = answer is None or (answer.done() and not answer.result().success)
            if refused and self._enable.service_is_ready():
                self._answer = self._enable.call_async(SetBool.Request(data=True))
        return not self.stopping or now_s < self._commanded_s + _LINGER_S

    def _pose(self, t_s: float, r_m: np.ndarray, q: np.ndarray, kind: str = "PoseStamped") -> Any:
        head = wiring.wall_header(self._unix_s + t_s, "room")
        pose = convert.pose(r_m.tolist(), q.tolist())
        if kind == "PoseStamped":
            return msgs.PoseStamped(head, pose)
        zero, unknown = msgs.Vector3(*convert.ZERO), np.zeros(36)
        twist = msgs.TwistWithCovariance(msgs.Twist(zero, zero), unknown)
        return msgs.Odometry(head, "chaser", msgs.PoseWithCovariance(pose, unknown), twist)

    def _on_command(self, now_s: float, message: Any) -> None:
        self._commanded_s = now_s
        if self._testbed.valves:
            self._table.command(message.data.astype(float))
        else:
            wrench = message.wrench
            self._table.command(np.r_[convert.xyz(wrench.force), convert.xyz(wrench.torque)])


class TableCameraNode(WallNode):
    """The puck's true pose in, rendered frames out. It has its own process, as it is slow."""

    def __init__(self, node: Node, scaling: Scaling, imager: Imager) -> None:
        super().__init__(node)
        self._scaling, self._imager, self._due_s, self._frames = scaling, imager, 0.0, 0
        self._pose: Any = None
        self._outputs = wiring.camera_topics(scaling.testbed)
        for topic in self._outputs:
            self.advertise(topic)
        if imager.settings.enabled:
            self.listen(wiring.TABLE_POSE, self._on_pose)

    def tick(self, now_s: float) -> bool:
        """Render a frame from the pose that has just come, if one is due."""
        message, self._pose = self._pose, None
        if message:
            self._frames += 1
            pose, head = message.pose, replace(message.header, frame_id=convert.CAMERA_FRAME)
            body = Body.at_rest(convert.xyz(pose.position), convert.xyzw(pose.orientation))
            # The light never changes, so the time only seeds the noise.
            frame = self._imager.frame(self._scaling.to_orbit(self._frames / 1000, body))
            info = convert.camera_info(0.0, self._imager.camera.pinhole)
            for topic, out in zip(
                self._outputs, (convert.image_from_frame(frame), info), strict=True
            ):
                self.publish(topic, replace(out, header=head))
            rate_hz = self._scaling.testbed.emulation.frame_rate_hz
            self._due_s = max(now_s + 1 / rate_hz, time.monotonic() + _REPORT_S)
        return not self.stopping

    def _on_pose(self, now_s: float, message: Any) -> None:
        if now_s >= self._due_s:
            self._pose = message
