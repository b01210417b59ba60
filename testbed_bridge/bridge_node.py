"""The testbed bridge's node."""

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from std_srvs.srv import SetBool

from gnc_core.camera import Camera
from gnc_core.errors import InputError
from gnc_core.messages import Frame, State
from gnc_ros import convert, topics
from gnc_ros.inbox import StreamError
from gnc_ros.node import flight_qos
from gnc_ros.outbox import Outbox
from gnc_ros.wire import mission_time_s, msgs, pack, stamp
from testbed_bridge import wiring
from testbed_bridge.actuators import Actuation
from testbed_bridge.bridge import Bridge, Phase
from testbed_bridge.camera import RealCamera
from testbed_bridge.room_log import RoomLog
from testbed_bridge.tracker import Arrivals
from testbed_bridge.wall_node import WallNode

_LAST_ZEROS = 3
_FRAME_WAIT_S = 0.4
_NO_PIXELS = np.zeros((0, 0, 3), np.uint8)
_WRENCH_COLUMNS = ("fx_n", "fy_n", "fz_n", "tx_nm", "ty_nm", "tz_nm")


class BridgeNode(WallNode):
    """Motion capture, a camera and commands in; the truth topics, a wrench and duty cycles out.

    However it is told to end, it first brakes the flyer. Its last words are zeros.
    """

    def __init__(
        self, node: Node, bridge: Bridge, camera: Camera, pictures: bool, folder: Path
    ) -> None:
        super().__init__(node)
        self._bridge, self._testbed, self._pinhole = bridge, bridge.scaling.testbed, camera.pinhole
        self._camera = RealCamera(camera) if pictures else None
        self._log = RoomLog(folder / "testbed.csv", ("t_s", "phase", *_WRENCH_COLUMNS))
        self._outbox, self._exposures = Outbox(), Arrivals()
        self._states: deque[State] = deque(maxlen=topics.BACKLOG)
        self._shots_s: deque[float] = deque()
        self._darkroom = ThreadPoolExecutor(1)  # Resampling a frame must not hold up the valves.
        self._developing: Future[None] | None = None
        self._zeros, self._said, self._status_s, self._checked = 0, "", 0.0, False

        for topic in (*topics.TRUTH, topics.ACTUATION, topics.IMAGE, topics.CAMERA_INFO):
            self.advertise(topic, flight_qos(topic))
        for topic in (topics.CLOCK, wiring.WRENCH, wiring.DUTY, wiring.STATUS):
            self.advertise(topic)
        for topic, take in (
            (topics.PLAN, self._on_plan),
            (topics.FORCE, partial(self._on_command, "thrust", "force")),
            (topics.TORQUE, partial(self._on_command, "attitude", "torque")),
        ):
            self.listen(topic, take, flight_qos(topic))
        self.listen(wiring.pose_topic(self._testbed), self._on_pose)
        if self._camera:
            image, info = wiring.camera_topics(self._testbed)
            self.listen(image, self._on_image)
            self.listen(info, lambda _, message: setattr(self._camera, "info", message))
        node.create_service(SetBool, wiring.ENABLE, self._on_enable)
        self.send(self._outbox.truth(bridge.first(), self._pinhole))

    def spin(self) -> None:
        """Run until the flyer has stopped, and raise any fault."""
        try:
            super().spin()
        finally:
            self._actuate(Actuation(np.zeros(6), np.zeros(len(self._testbed.valves))))
            self._darkroom.shutdown()
        if self._bridge.fault:
            raise StreamError(self._bridge.fault)

    def tick(self, now_s: float) -> bool:
        """Send what is due. Actuation goes first, so that nothing else can hold it up."""
        bridge = self._bridge
        if self.stopping:
            bridge.stop(now_s)
        truths, actuation = bridge.update(now_s)
        if actuation:
            self._actuate(actuation)
            self._zeros += bridge.phase is Phase.STOPPED
        for truth in truths:
            self._states.append(truth.state)
            self.send(self._outbox.truth(truth, self._pinhole))
            self.send([pack(topics.CLOCK, msgs.Clock(stamp(truth.state.t_s)))])
        try:
            self._take_pictures(now_s)
            if actuation:
                t_s = f"{bridge.mission_s(now_s):.3f}" if bridge.started_s < now_s else ""
                body = bridge.tracker.at(now_s)
                self._log.write(now_s, body, t_s, bridge.phase.value, *actuation.wrench.round(5))
                self._report(now_s)
        except (InputError, OSError) as error:
            bridge.stop(now_s, str(error))
        return self._zeros < _LAST_ZEROS or not (self.stopping or bridge.fault)

    def _actuate(self, actuation: Actuation) -> None:
        force, torque = (msgs.Vector3(*half) for half in actuation.wrench.reshape(2, 3).tolist())
        head = wiring.wall_header(time.time(), "chaser")
        self.publish(wiring.WRENCH, msgs.WrenchStamped(head, msgs.Wrench(force, torque)))
        if actuation.duty.size:
            duty = actuation.duty.astype(np.float32)
            self.publish(wiring.DUTY, msgs.Float32MultiArray(msgs.MultiArrayLayout([], 0), duty))

    def _report(self, now_s: float) -> None:
        bridge, text = self._bridge, self._bridge.fault or self._bridge.phase.value
        if bridge.phase is Phase.OFF:
            hindrance = self._hindrance(now_s)
            text = f"waiting, as {hindrance}" if hindrance else f"ready for {wiring.ENABLE}"
        if text != self._said and not bridge.fault:
            with suppress(BrokenPipeError):  # The launcher may be gone.
                print(f"Testbed: {text}", flush=True)
        if text != self._said or now_s >= self._status_s:
            self._said, self._status_s = text, now_s + 1
            level, phase = 2 * bool(bridge.fault), bridge.phase.value
            report = convert.status(0.0, "sunward: testbed", text, level, phase=phase)
            self.publish(wiring.STATUS, replace(report, header=wiring.wall_header(time.time(), "")))

    def _hindrance(self, now_s: float) -> str:
        """Return why the mission cannot start. Frames go to the recorder and to inspection."""
        if self.publishers[topics.IMAGE].get_subscription_count() < 2:
            return "the flight nodes are still starting"
        return self._bridge.hindrance(now_s) or self._camera_trouble(now_s)

    def _camera_trouble(self, now_s: float) -> str:
        testbed, camera = self._testbed, self._camera
        if camera and now_s - camera.newest_s > testbed.patience_s:
            return f"no fresh Image has come on {testbed.image_topic}"
        if camera and not camera.info:
            return f"no CameraInfo has come on {testbed.camera_info_topic}"
        return ""

    def _take_pictures(self, now_s: float) -> None:
        bridge, camera, trouble = self._bridge, self._camera, self._camera_trouble(now_s)
        if camera and not trouble and not self._checked:
            self._checked = True
            camera.check()
        if self._developing and self._developing.done():
            developed, self._developing = self._developing, None
            developed.result()
        if self._shots_s and self._states and self._shots_s[0] <= self._states[-1].t_s:
            wanted_s = bridge.room_s(self._shots_s[0])
            if trouble:
                if now_s > wanted_s + self._testbed.patience_s:
                    bridge.stop(now_s, f"The camera was lost: {trouble}.")
            elif not camera or camera.newest_s >= wanted_s or now_s >= wanted_s + _FRAME_WAIT_S:
                t_s = self._shots_s.popleft()
                state = min(self._states, key=lambda state: abs(state.t_s - t_s))
                self._developing = self._darkroom.submit(self._develop, t_s, wanted_s, state)

    def _develop(self, t_s: float, wanted_s: float, state: State) -> None:
        pixels = self._camera.picture(wanted_s, state) if self._camera else _NO_PIXELS
        self.publish(topics.CAMERA_INFO, convert.camera_info(t_s, self._pinhole))
        self.publish(topics.IMAGE, convert.image_from_frame(Frame(t_s, pixels)))

    def _on_enable(self, request: Any, response: Any) -> Any:
        now_s = time.monotonic()
        if request.data:
            response.message = self._hindrance(now_s) or self._bridge.enable(now_s)
        else:
            self._bridge.disable(now_s)
        response.success = not response.message
        return response

    def _on_pose(self, now_s: float, message: Any) -> None:
        pose = getattr(message.pose, "pose", message.pose)  # Odometry's is one level down.
        r_m, q = convert.xyz(pose.position), convert.xyzw(pose.orientation)
        self._bridge.tracker.measure(now_s, wiring.wall_stamp_s(message), r_m, q)

    def _on_image(self, now_s: float, message: Any) -> None:
        bridge, due_s = self._bridge, self._exposures.due_s(now_s, wiring.wall_stamp_s(message))
        if self._camera and due_s is not None:
            exposed_s = due_s - self._testbed.image_latency_s
            state = bridge.scaling.to_orbit(0.0, bridge.tracker.at(exposed_s))
            self._camera.add(exposed_s, state, message)

    def _on_plan(self, now_s: float, message: Any) -> None:
        ending, plan = convert.read_status(message)
        self._bridge.plan(now_s, plan["next_s"], ending)
        if plan["capture"]:
            self._shots_s.append(plan["next_s"])

    def _on_command(self, controller: str, part: str, now_s: float, message: Any) -> None:
        value = convert.xyz(getattr(message.wrench, part))
        self._bridge.command(now_s, controller, mission_time_s(message), value)
