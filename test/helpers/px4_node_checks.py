"""The PX4 adapter's node on real ROS 2, with PX4's messages mocked. test_px4.py runs this."""

import pickle
import time
from collections import defaultdict
from types import SimpleNamespace

import pytest
import rclpy
from geometry_msgs.msg import PoseStamped, Vector3, Wrench, WrenchStamped
from px4_stand_in import flags, odometry, parameter_file
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data as SENSOR
from std_msgs.msg import Header, String

from gnc_core.errors import InputError
from gnc_ros.node import Executor, flight_qos
from testbed_bridge import wiring
from testbed_bridge.px4.node import Px4Node

KINDS = "OffboardControlMode VehicleThrustSetpoint VehicleTorqueSetpoint VehicleOdometry"
PX4 = SimpleNamespace(**dict.fromkeys([*KINDS.split(), "EstimatorStatusFlags"], SimpleNamespace))
THRUST, TORQUE = "fmu/in/vehicle_thrust_setpoint", "fmu/in/vehicle_torque_setpoint"
ATMOS = Wrench(force=Vector3(x=2.8, y=2.8), torque=Vector3(z=0.672))
PUSH = Wrench(force=Vector3(x=1.4, y=0.7), torque=Vector3(z=0.168))


class Carrier(Node):
    """A node that carries each mock message inside a String."""

    def create_publisher(self, kind, name, qos, **options):
        if kind is not SimpleNamespace:
            return super().create_publisher(kind, name, qos, **options)
        real = super().create_publisher(String, name, qos)
        return SimpleNamespace(
            topic_name=real.topic_name,
            publish=lambda message: real.publish(String(data=pickle.dumps(message).hex())),
        )

    def create_subscription(self, kind, name, take, qos, **options):
        if kind is not SimpleNamespace:
            return super().create_subscription(kind, name, take, qos, **options)
        unwrap = lambda text: take(pickle.loads(bytes.fromhex(text.data)))  # noqa: E731
        return super().create_subscription(String, name, unwrap, qos)


class Lab:
    """The adapter, and one node that plays both PX4 and the bridge."""

    def __init__(self):
        self.node, self.executor = Carrier("lab", namespace="snap"), Executor()
        self.heard, self._outputs = defaultdict(list), {}
        self.executor.add_node(self.node)
        for kind, name in (
            *((SimpleNamespace, n) for n in (THRUST, TORQUE, "fmu/in/offboard_control_mode")),
            (PoseStamped, "/px4/pose"),
            (String, "/testbed/fault"),
        ):
            self.node.create_subscription(kind, name, self.heard[name].append, SENSOR)

    def start(self, **settings):
        given = [Parameter(name, value=value) for name, value in settings.items()]
        node = Carrier("px4_adapter", namespace="snap", parameter_overrides=given)
        self.executor.add_node(node)
        self.adapter = Px4Node(node, PX4)

    def send(self, name, message, qos=SENSOR):
        if name not in self._outputs:
            self._outputs[name] = self.node.create_publisher(type(message), name, qos)
        self._outputs[name].publish(message)

    def push(self, wrench=PUSH, frame="chaser"):
        self.send("/testbed/wrench", WrenchStamped(header=Header(frame_id=frame), wrench=wrench))

    def scale(self, wrench):
        self.send("/testbed/full_scale", wrench, flight_qos(wiring.FULL_SCALE))

    def until(self, condition, each=lambda: None):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline
            each()
            for _ in range(10):
                self.executor.spin_once(timeout_sec=0.001)
            self.adapter.tick(time.monotonic())

    def wait(self, span_s, each):
        end_s = time.monotonic() + span_s
        self.until(lambda: time.monotonic() > end_s, each)

    def gives(self, thrust, torque):
        last = [self.heard[name][-1].xyz if self.heard[name] else None for name in (THRUST, TORQUE)]
        return last == [pytest.approx(thrust), pytest.approx(torque)]


@pytest.fixture
def lab():
    rclpy.init()
    yield (lab := Lab())
    for node in list(lab.executor.get_nodes()):
        node.destroy_node()
    lab.executor.shutdown()
    rclpy.shutdown()


def test_it_offers_no_heartbeat_without_the_parameters(lab):
    with pytest.raises(InputError, match="px4_params"):
        lab.start()
    assert not lab.node.count_publishers("/snap/fmu/in/offboard_control_mode")


def test_it_scales_by_the_bridges_valves_and_sends_zeros_for_a_stale_or_stray_wrench(lab, tmp_path):
    lab.start(px4_params=parameter_file(tmp_path))
    lab.wait(0.2, lab.push)
    lab.until(lambda: lab.gives([0, 0, 0], [0, 0, 0]), lab.push)
    lab.scale(ATMOS)
    lab.until(lambda: lab.gives([0.5, -0.25, 0], [0, 0, -0.25]), lab.push)
    lab.until(lambda: lab.gives([0, 0, 0], [0, 0, 0]), lambda: lab.push(frame=""))
    assert lab.heard["fmu/in/offboard_control_mode"][-1].thrust_and_torque
    assert not lab.heard["/testbed/fault"]


def test_a_mission_with_no_valves_needs_the_adapters_own_full_scale(lab, tmp_path):
    lab.start(px4_params=parameter_file(tmp_path), full_force_n=7.0)
    lab.scale(Wrench())
    lab.until(lambda: lab.heard["/testbed/fault"], lab.push)
    assert "full_torque_nm" in lab.heard["/testbed/fault"][0].data
    lab.until(lambda: lab.gives([0.2, -0.1, 0], [0, 0, 0]), lab.push)


def test_poses_stop_with_motion_capture_though_odometry_goes_on(lab, tmp_path, capsys):
    def px4(north_m=1.0):
        lab.send("fmu/in/vehicle_visual_odometry", odometry(north_m))
        lab.send("fmu/out/estimator_status_flags", flags())
        lab.send("fmu/out/vehicle_odometry", odometry())

    lab.start(px4_params=parameter_file(tmp_path))
    poses = lab.heard["/px4/pose"]
    lab.until(lambda: poses, lambda: px4(time.monotonic() % 1))
    place = poses[0].pose.position
    assert (place.x, place.y, place.z) == (2, 1, 0.5)
    lab.wait(0.5, px4)
    poses.clear()
    lab.wait(0.3, px4)
    assert not poses and "no new pose comes on" in capsys.readouterr().out


def test_it_has_the_bridge_brake_for_another_controller_of_the_vehicle(lab, tmp_path):
    lab.start(px4_params=parameter_file(tmp_path))
    lab.send(THRUST, SimpleNamespace(xyz=[1, 0, 0]))
    lab.until(lambda: lab.heard["/testbed/fault"])
    fault = lab.heard["/testbed/fault"][0].data
    assert f"/snap/{THRUST} has more than one publisher: /snap/lab and /snap/px4_adapter" in fault
