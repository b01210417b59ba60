"""The testbed bridge's node."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable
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
from gnc_ros.rivals import NAMING_S
from gnc_ros.topics import Topic
from gnc_ros.wire import mission_time_s, msgs, pack, stamp
from testbed_bridge import wiring
from testbed_bridge.actuators import Actuation
from testbed_bridge.bridge import Bridge, Phase
from testbed_bridge.camera import RealCamera
from testbed_bridge.room_log import RoomLog
from testbed_bridge.tracker import Arrivals
from testbed_bridge.wall_node import WallNode, best_effort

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
        self._unheard: Counter[Topic] = Counter()
        self._rival_s = math.inf

        for topic in (*topics.TRUTH, topics.ACTUATION, topics.IMAGE, topics.CAMERA_INFO):
            self.advertise(topic, flight_qos(topic))
        for topic in (topics.CLOCK, wiring.WRENCH, wiring.DUTY, wiring.STATUS):
            self.advertise(topic)
        for topic, take in (
            (topics.PLAN, self._on_plan),
            (topics.FORCE, partial(self._on_command, "thrust", "force")),
            (topics.TORQUE, partial(self._on_command, "attitude", "torque")),
        ):
            self.listen(topic, partial(self._on_flight, topic, take), flight_qos(topic), True)
        for topic in (wiring.WRENCH, wiring.DUTY):
            qos = best_effort(replace(topic, depth=topics.HISTORY))
            self.listen(topic, partial(self._on_echo, topic), qos, guarded=True)
        self.listen(wiring.FAULT, self._on_fault)
        self.listen(wiring.pose_topic(self._testbed), self._on_pose, guarded=True)
        if self._camera:
            image, info = wiring.camera_topics(self._testbed)
            self.listen(image, self._on_image, guarded=True)
            self.listen(info, lambda _, new: setattr(self._camera, "info", new), guarded=True)
        node.create_service(SetBool, wiring.ENABLE, self._on_enable)
        self.advertise(wiring.FULL_SCALE, flight_qos(wiring.FULL_SCALE))
        self.publish(wiring.FULL_SCALE, _wrench(self._testbed.full_scale))
        self.send(self._outbox.truth(bridge.first(), self._pinhole))

    def spin(self) -> None:
        """Run until the flyer has stopped, and raise any fault."""
        try:
            super().spin()
        finally:
            self._actuate(Actuation(np.zeros(6), np.zeros(len(self._testbed.valves))))
            self._darkroom.shutdown()
        if fault := self.fault:
            raise StreamError(fault)

    @property
    def fault(self) -> str:
        """Why the mission failed, or nothing. A rival comes first, as it may be behind the rest."""
        rivalry = self.rivals.complaint() if self._rival_s < math.inf else ""
        return f"{rivalry} {self._bridge.fault}".strip()

    def tick(self, now_s: float) -> bool:
        """Send what is due. Actuation goes first, so that nothing else can hold it up."""
        bridge = self._bridge
        if self.stopping:
            bridge.stop(now_s)
        if self.rivals.topic and bridge.phase in (Phase.STAGING, Phase.FLYING, Phase.BRAKING):
            self._rival_s = min(self._rival_s, now_s)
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
                # Until it is enabled the bridge only waits for a rival to leave.
                (self.rivals.forget if bridge.phase is Phase.OFF else self.rivals.look)()
                self._report(now_s)
        except (InputError, OSError) as error:
            bridge.stop(now_s, str(error))
        if self._zeros < _LAST_ZEROS:
            return True
        if self._rival_s < math.inf:
            return now_s < self._rival_s + NAMING_S and not self.rivals.named()
        return not (self.stopping or bridge.fault)

    def _actuate(self, actuation: Actuation) -> None:
        head = wiring.wall_header(time.time(), wiring.BODY_FRAME)
        self.publish(wiring.WRENCH, msgs.WrenchStamped(head, _wrench(actuation.wrench)))
        self._unheard[wiring.WRENCH] += 1
        if actuation.duty.size:
            duty = actuation.duty.astype(np.float32)
            self.publish(wiring.DUTY, msgs.Float32MultiArray(msgs.MultiArrayLayout([], 0), duty))
            self._unheard[wiring.DUTY] += 1

    def _report(self, now_s: float) -> None:
        bridge, fault = self._bridge, self.fault
        text = fault or bridge.phase.value
        if bridge.phase is Phase.OFF:
            hindrance = self._hindrance(now_s)
            text = f"waiting, as {hindrance}" if hindrance else f"ready for {wiring.ENABLE}"
        if text != self._said and not fault:
            with suppress(BrokenPipeError):  # The launcher may be gone.
                print(f"Testbed: {text}", flush=True)
        if text != self._said or now_s >= self._status_s:
            self._said, self._status_s = text, now_s + 1
            level, phase = 2 * bool(fault), bridge.phase.value
            report = convert.status(0.0, "sunward: testbed", text, level, phase=phase)
            self.publish(wiring.STATUS, replace(report, header=wiring.wall_header(time.time(), "")))

    def _hindrance(self, now_s: float) -> str:
        """Return why the mission cannot start. Three of the flight nodes read the frames."""
        if rivalry := self.rivals.complaint():
            return rivalry.rstrip(".")
        if self.publishers[topics.IMAGE].get_subscription_count() < 3:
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

    def _on_fault(self, now_s: float, message: Any) -> None:
        self._bridge.stop(now_s, message.data or f"A message came on {wiring.FAULT.name}.")

    def _on_echo(self, topic: Topic, _now_s: float, _message: Any) -> None:
        """Hearing more on an output than we sent shows a rival, however brief its stay."""
        if self._unheard[topic]:
            self._unheard[topic] -= 1
        else:
            self.rivals.on_stray(topic.name)

    def _on_flight(
        self, topic: Topic, take: Callable[[float, Any], None], now_s: float, message: Any
    ) -> None:
        if self.rivals.admits(*pack(topic, message)):
            take(now_s, message)

    def _on_plan(self, now_s: float, message: Any) -> None:
        try:
            ending, plan = convert.read_status(message)
            next_s, capture = float(plan["next_s"]), plan["capture"]
        except (LookupError, TypeError, ValueError):  # A crash would leave the flyer unbraked.
            self._bridge.stop(now_s, "A message on /plan is not a plan. Stop whatever sent it.")
            return
        self._bridge.plan(now_s, next_s, ending)
        if capture:
            self._shots_s.append(next_s)

    def _on_command(self, controller: str, part: str, now_s: float, message: Any) -> None:
        value = convert.xyz(getattr(message.wrench, part))
        self._bridge.command(now_s, controller, mission_time_s(message), value)


def _wrench(six: np.ndarray) -> Any:
    return msgs.Wrench(*(msgs.Vector3(*half) for half in six.reshape(2, 3).tolist()))
