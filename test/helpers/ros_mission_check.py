"""A launch_testing test, which test_ros.py runs in a sourced colcon workspace."""

import os
import signal
import time
import unittest
from functools import partial

import launch_testing
import rclpy
from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, RegisterEventHandler, TimerAction
from launch.event_handlers import OnShutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_testing.actions import ReadyToTest
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rosidl_runtime_py.utilities import get_message

from gnc_ros import topics
from gnc_ros.wire import unpack


def generate_test_description():
    file = f"{get_package_share_directory('sunward')}/launch/mission.launch.py"
    mission = IncludeLaunchDescription(PythonLaunchDescriptionSource(file))
    # The mission ends the launch by itself, and launch_testing wants its tests to end first.
    linger = OnShutdown(on_shutdown=[TimerAction(period=3.0, actions=[], cancel_on_shutdown=False)])
    return LaunchDescription([ReadyToTest(), RegisterEventHandler(linger), mission])


class TestFlight(unittest.TestCase):
    def test_ros_reads_every_topic_as_we_do(self, proc_info):
        """ROS's own type support is the oracle for our bytes."""
        rclpy.init()
        node, heard = rclpy.create_node("listener"), {}
        wanted = {*topics.STEP, *topics.TELEMETRY, topics.CAMERA_INFO, topics.CLOCK}
        wanted.remove(topics.GOAL)  # A short mission may stay on its first orbit.
        qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for topic in wanted:
            keep = partial(lambda key, data: heard.setdefault(key, data), topic)
            node.create_subscription(get_message(topic.type), topic.name, keep, qos, raw=True)
        deadline = time.monotonic() + 600

        def flying():
            ended = any(hasattr(info, "returncode") for info in proc_info)
            return time.monotonic() < deadline and not ended

        def listen(awaited):
            while not awaited <= set(heard) and flying():
                rclpy.spin_once(node, timeout_sec=0.2)

        # Holding one node back shows that it may start late, and keeps the short mission from
        # ending before the latched messages have reached us.
        proc_info.assertWaitForStartup(process="thrust_controller", timeout=600)
        (pid,) = (info.pid for info in proc_info if "thrust" in info.process_name)
        os.kill(pid, signal.SIGSTOP)
        try:
            latched = {topics.MISSION, topics.PROVENANCE, topics.POIS, topics.TF_STATIC}
            listen({*latched, topics.SCENE_MARKERS, *topics.PLANS, topics.TORQUE})
        finally:
            os.kill(pid, signal.SIGCONT)
        listen(wanted)
        rclpy.shutdown()
        self.assertEqual(set(heard), wanted)
        for topic, data in heard.items():
            ours = unpack(topic, data)
            self.assert_same(ours, deserialize_message(data, get_message(topic.type)))
        while flying():
            time.sleep(0.2)

    def assert_same(self, ours, theirs):
        if hasattr(theirs, "get_fields_and_field_types"):
            for name in theirs.get_fields_and_field_types():
                self.assert_same(getattr(ours, name), getattr(theirs, name))
        elif isinstance(ours, list):
            for pair in list(zip(ours, theirs, strict=True))[:20]:
                self.assert_same(*pair)
        elif hasattr(ours, "tobytes"):
            self.assertEqual(ours.tobytes(), theirs.tobytes())
        else:
            self.assertEqual(ours, ord(theirs) if isinstance(theirs, bytes) else theirs)


@launch_testing.post_shutdown_test()
class TestEnd(unittest.TestCase):
    def test_eight_nodes_end_cleanly(self, proc_info):
        self.assertEqual(len(proc_info.process_names()), 8)
        launch_testing.asserts.assertExitCodes(proc_info)

    def test_the_build_flew_and_not_the_checkout(self):
        self.assertTrue(topics.__file__.startswith(os.environ["COLCON_PREFIX_PATH"]))
