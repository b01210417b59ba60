"""A second publisher on a topic that steers the flight stops the run, and is named."""

import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from launches import ENDLESS, FAST_DDS, Launch, check_on_loopback

from gnc_ros import convert, topics
from gnc_ros.rivals import Rivals
from gnc_ros.wire import pack
from sunward.record.folder import Run
from sunward.ros.network import loopback_environment

FORCE = topics.FORCE.name
VISITOR = """
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

rclpy.init()
node = rclpy.create_node("teleop", namespace="lab")
latched, heard = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL), []
node.create_publisher(TFMessage, "/tf", 10).publish(TFMessage())
node.create_publisher(DiagnosticArray, "/diagnostics", 10).publish(DiagnosticArray())
node.create_subscription(WrenchStamped, "/command/force", heard.append, latched)
while not heard:
    rclpy.spin_once(node)
print("watching", flush=True)
input()
node.create_publisher(WrenchStamped, "/command/force", latched).publish(heard[0])
input()
"""


def test_a_launch_lets_a_visitor_watch_but_stops_when_it_commands(ros, tmp_path):
    fast = ros | {"RMW_IMPLEMENTATION": FAST_DDS}
    with Launch(fast, tmp_path, "metric:=shadow", "planner:=greedy", ENDLESS) as launch:
        launch.until_flying()
        domain = int(re.search(r"ROS_DOMAIN_ID=(\d+)", launch.log.read_text())[1])
        local = loopback_environment(fast, domain, FAST_DDS)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", VISITOR], env=local, **pipes) as visitor:
            try:
                assert visitor.stdout.readline() == "watching\n"
                for _ in range(2):
                    flown_s = Run(launch.out).summary["sim_time_s"]
                    launch.until(lambda s=flown_s: Run(launch.out).summary["sim_time_s"] > s)
                assert "publisher" not in launch.log.read_text()
                print(file=visitor.stdin, flush=True)
                log = launch.ends(1, "incomplete")
            finally:
                visitor.kill()
    assert "/command/force has more than one publisher: /lab/teleop and /thrust_controller" in log


def test_nodes_notice_every_kind_of_rival(ros, tmp_path):
    assert "14 passed" in check_on_loopback(ros, tmp_path, "rival_checks.py")


def test_so_does_humble_with_fewer_events(ros, tmp_path):
    if "isaacsim.ros2.core" not in ros.get("PYTHONPATH", ""):
        pytest.skip("Only NVIDIA's wheel holds Humble beside Jazzy.")
    humble = {name: value.replace("jazzy", "humble") for name, value in ros.items()}
    assert "5 passed" in check_on_loopback(humble, tmp_path, "rival_checks.py", "-k", "lock_step")


class Graph:
    """What a node's graph shows of every topic, which a test can make lag."""

    def __init__(self, *names):
        self.names = names

    def get_publishers_info_by_topic(self, _topic):
        return [
            SimpleNamespace(node_name=name, node_namespace="/", endpoint_gid=[index])
            for index, name in enumerate(self.names)
        ]


def packet(t_s, x_n=0.0):
    return pack(topics.FORCE, convert.wrench(t_s, [x_n, 0.0, 0.0]))[1]


def watching(topic=topics.FORCE):
    rivals = Rivals(graph := Graph("ours"))
    rivals.watch(topic.name)
    assert rivals.admits(topic, packet(5.0))
    return rivals, graph


@pytest.mark.parametrize("t_s", [5.0, 4.9])
def test_a_message_that_outruns_the_graph_stops_the_node_and_is_named_later(t_s):
    rivals, graph = watching()
    assert not rivals.admits(topics.FORCE, packet(t_s, 9.0))
    assert rivals.topic == FORCE and not rivals.named()
    assert "came and went, or /ours is at fault" in rivals.complaint()
    graph.names = "ours", "_NODE_NAME_UNKNOWN_"
    assert not rivals.named() and "besides /ours, which gave no name" in rivals.complaint()
    graph.names = "ours", "theirs"
    assert rivals.named()
    graph.names = ("ours",)
    assert "/ours and /theirs" in rivals.complaint()


def test_a_publisher_that_is_found_again_and_repeats_its_history_is_no_rival():
    rivals, _ = watching()
    assert rivals.admits(topics.FORCE, packet(6.0))
    rivals.on_match(FORCE, SimpleNamespace(total_count=2, current_count=1))
    assert [rivals.admits(topics.FORCE, packet(t_s)) for t_s in (5, 6, 7)] == [False, False, True]
    assert not rivals.complaint()


def test_a_planner_may_go_back_to_a_goal_but_not_give_two_one_stamp():
    rivals, _ = watching(topics.GOAL)
    assert all(rivals.admits(topics.GOAL, packet(t_s)) for t_s in (9.0, 5.0, 1.0))
    assert not rivals.admits(topics.GOAL, packet(1.0, 9.0))
    assert rivals.topic == topics.GOAL.name


def test_other_qos_is_a_rival_only_beside_a_publisher_that_is_heard():
    rivals = Rivals(Graph("mine"))
    rivals.watch(FORCE)
    rivals.on_mismatch(FORCE, None)
    assert not rivals.topic and rivals.mismatched == {FORCE}
    assert not rivals.admits(topics.FORCE, packet(0.0))
    assert rivals.topic == FORCE
