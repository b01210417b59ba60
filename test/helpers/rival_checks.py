"""Nodes and their rivals in one process, on real ROS 2. test_rivals.py runs this on loopback."""

import time
from contextlib import suppress

import numpy as np
import pytest
import rclpy
from rosidl_runtime_py.utilities import get_message

from gnc_ros import convert, topics
from gnc_ros.inbox import StreamError
from gnc_ros.node import Executor, LockstepNode, flight_qos
from gnc_ros.wire import msgs, pack
from testbed_bridge import wiring


@pytest.fixture
def new_node():
    made = []
    rclpy.init()
    yield lambda name: made.append(rclpy.create_node(name)) or made[-1]
    for node in made:
        node.destroy_node()
    rclpy.shutdown()


def advertise(node, topic, qos=None):
    return node.create_publisher(get_message(topic.type), topic.name, qos or flight_qos(topic))


def force(t_s, x_n=9.0):
    return pack(topics.FORCE, convert.wrench(t_s, [x_n, 0.0, 0.0]))[1]


class Follower(LockstepNode):
    """Asks its controller for a force at each step, and lets a test interfere at the third."""

    def __init__(self, new_node, interfere):
        super().__init__(new_node("follower"), [topics.FORCE], [], timeout_s=10)
        self._controller = advertise(new_node("controller"), topics.FORCE)
        self.started, self._interfere = True, interfere

    def run(self):
        for t_s in range(300):
            if t_s == 3:
                self._interfere()
            self._controller.publish(force(t_s, 1.0))
            yield from self.inbox.take(topics.FORCE, t_s)
            time.sleep(0.005)
        self.stopping = True


@pytest.mark.parametrize(
    ("name", "qos", "stamp_s"),
    [("teleop", None, None), ("teleop", None, 99), ("teleop", 10, 3), ("controller", None, 3)],
    ids=["silent", "ahead", "other QoS", "same name"],
)
def test_lock_step_names_a_rival(new_node, name, qos, stamp_s):
    def interfere():
        publisher = advertise(rival, topics.FORCE, qos)
        if stamp_s:
            publisher.publish(force(stamp_s))

    rival = new_node(name)
    with pytest.raises(StreamError, match=f"/command/force .*: /controller and /{name}"):
        Follower(new_node, interfere).spin()


def test_lock_step_notices_a_rival_that_came_and_went_within_a_step(new_node):
    def interfere():
        publisher = advertise(rival, topics.FORCE)
        publisher.publish(force(3))
        time.sleep(0.1)
        rival.destroy_publisher(publisher)

    rival = new_node("teleop")
    with pytest.raises(StreamError, match=r"/command/force .*publisher"):
        Follower(new_node, interfere).spin()


@pytest.fixture(scope="module")
def sides():
    from room_flight import assemble

    return assemble(planning__greedy__transfer_orbits=0.2, duration_orbits=0.6)


class Room:
    """The bridge's node on real topics, around a flight whose simulated time a test advances."""

    def __init__(self, new_node, sides, folder):
        from room_flight import RoomFlight

        from testbed_bridge.bridge_node import BridgeNode

        self.flight = RoomFlight(sides)
        self.node = BridgeNode(
            new_node("testbed"), self.flight.bridge, sides.world.camera, False, folder
        )
        self.executor, self.other = Executor(), new_node("teleop")
        self.executor.add_node(self.node.node)

    def move(self):
        flight = self.flight.fly()
        flight.until(lambda: np.linalg.norm(flight.table.body.v_mps) > 0.02)

    def until(self, condition, step_s=0.0):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            self.executor.spin_once(timeout_sec=0.01)
            self.flight.now_s += step_s
            self.node.tick(self.flight.now_s)

    def brakes(self):
        """Return the fault, once the flyer has been braked to rest."""
        self.until(lambda: self.flight.bridge.phase.value == "braking")
        assert np.linalg.norm(self.flight.finish().table.body.v_mps) < 0.005
        return self.node.fault


@pytest.fixture
def room(new_node, sides, tmp_path, monkeypatch):
    room = Room(new_node, sides, tmp_path)
    clock = type("Clock", (), {"monotonic": lambda: room.flight.now_s})
    monkeypatch.setattr("testbed_bridge.wall_node.time", clock)
    yield room
    room.executor.shutdown()


@pytest.mark.parametrize("topic", [topics.TORQUE, topics.PLAN, wiring.WRENCH, wiring.DUTY, None])
def test_the_bridge_brakes_and_names_a_rival(room, new_node, sides, topic):
    topic = topic or wiring.pose_topic(sides.mission.testbed)
    ours = "testbed" if topic in room.node.publishers else "usual"
    if ours == "usual":
        advertise(new_node(ours), topic)
    room.move()
    advertise(room.other, topic)
    assert f"{topic.name} has more than one publisher: /teleop and /{ours}" in room.brakes()


def test_the_bridge_brakes_for_one_wrench_from_a_rival_that_has_left(room):
    room.move()
    publisher = advertise(room.other, wiring.WRENCH)
    publisher.publish(force(0))
    time.sleep(0.1)
    room.other.destroy_publisher(publisher)
    assert "/testbed/wrench had a publisher besides /testbed" in room.brakes()


@pytest.mark.parametrize(
    ("topic", "message", "cause"),
    [
        (topics.PLAN, convert.status(1e6, "", ""), "is not a plan"),
        (wiring.FAULT, msgs.String("The air is low."), "The air is low."),
    ],
)
def test_the_bridge_brakes_for_a_false_plan_or_the_flyers_fault(room, topic, message, cause):
    room.move()
    advertise(room.other, topic).publish(pack(topic, message)[1])
    assert cause in room.brakes()


def test_the_bridge_gives_its_full_scale_and_waits_for_a_rival_to_leave(room):
    heard = {}
    for topic, qos in ((wiring.STATUS, 1), (wiring.FULL_SCALE, flight_qos(wiring.FULL_SCALE))):
        keep = lambda message, topic=topic: heard.update({topic: message})  # noqa: E731
        room.other.create_subscription(get_message(topic.type), topic.name, keep, qos)
    room.executor.add_node(room.other)

    def says(text):
        with suppress(KeyError):
            return text in heard[wiring.STATUS].status[0].message

    publisher = advertise(room.other, wiring.WRENCH)
    room.until(lambda: says("waiting, as /testbed/wrench has more than one publisher"), 0.05)
    room.other.destroy_publisher(publisher)
    room.until(lambda: says("still starting") and wiring.FULL_SCALE in heard, 0.05)
    scale = heard[wiring.FULL_SCALE]
    assert (scale.force.x, scale.torque.z) == pytest.approx((2 * 1.4, 4 * 1.4 * 0.12))
    assert not room.node.fault
