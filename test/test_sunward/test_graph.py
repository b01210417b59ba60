"""Other simulators, middleware and distributions under the same flight nodes; and their faults."""

import re
import resource
import subprocess
import sys

import pytest
from launches import ENDLESS, ROOT, SHORT, Launch

from gnc_ros import topics
from isaac_bridge.process import VARIABLE
from sunward import runner
from sunward.bag_reader import Bag
from sunward.record.folder import Run

USER_NODE = """#!{python}
import signal
signal.signal(signal.SIGINT, signal.SIG_DFL)
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image, PointCloud2, PointField
from sensor_msgs_py.point_cloud2 import create_cloud

rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
node = rclpy.create_node("mine")
latched = QoSProfile(depth=32, durability=DurabilityPolicy.TRANSIENT_LOCAL)
fields = [PointField(name="id", offset=0, datatype=PointField.UINT32, count=1)]
fields += [PointField(name="nu", offset=4, datatype=PointField.FLOAT32, count=1)]
out = node.create_publisher(PointCloud2, "/observations", 10)
answer = lambda image: out.publish(create_cloud(image.header, fields, [(0, 1.0)]))
node.create_subscription(Image, "/camera/image", answer, latched)
rclpy.spin(node)
"""
UNLOADING = "chaser.thrust_error_deg=1 chaser.dump_share=0.001 safety.clear_orbits=50"


@pytest.fixture
def jazzy(request):
    return request.getfixturevalue("ros")


def test_isaac_on_cyclone_and_a_humble_launch_fly_at_once_as_the_loop_does(
    jazzy, stand_in, tmp_path, monkeypatch
):
    if "isaacsim.ros2.core" not in jazzy.get("PYTHONPATH", ""):
        pytest.skip("Only NVIDIA's wheel is sure to hold Cyclone DDS, and Humble beside Jazzy.")
    monkeypatch.setenv(VARIABLE, str(stand_in))
    cyclone = jazzy | {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp", VARIABLE: str(stand_in)}
    humble = {name: value.replace("jazzy", "humble") for name, value in jazzy.items()}
    many_frames = "pois.count=100 orbit.phase_deg=0 planning.min_frame_gain=0"
    short = "metric:=shadow", "planner:=greedy", f"set:={SHORT} {many_frames}"
    with (
        Launch(cyclone, tmp_path / "a", *short, "simulator:=isaac") as first,
        Launch(humble, tmp_path / "b", *short, "seed:=1", f"set:={UNLOADING}") as second,
    ):
        assert "from Isaac Sim" in first.ends(0, "flown")
        second.ends(0, "flown")
    for launch in (first, second):
        graph = Run(launch.out)
        loop = runner.run(graph.mission, launch.out.with_name("loop"))
        assert graph.summary["inspected"] > 0 and graph.pois == loop.pois
        bags = [list(Bag(run.folder / "bag").packets(topics.STEP)) for run in (loop, graph)]
        assert bags[0] == bags[1]
    assert any(step.dump_command_nm.any() for step in Bag(second.out / "bag").steps())
    seen = [poi["brightness"] for poi in Run(first.out).pois if poi["inspected"]]
    assert sum(level > 0.1 for level in seen) > 0.8 * len(seen)


def test_an_external_simulator_joins_late_and_its_camera_goes_black(jazzy, tmp_path):
    dying = f"set:={SHORT} planner=greedy duration_orbits=1 faults.camera_blackout_s=60"
    with Launch(jazzy, tmp_path, "simulator:=external", dying) as launch:
        launch.until(lambda: (launch.out / "bag").exists() or launch.process.poll() is not None)
        assert not any("sunward/simulator\0" in line for line in launch.processes().values())
        domain = re.search(r"ROS_DOMAIN_ID=(\d+)", launch.log.read_text())[1]
        node = [sys.executable, ROOT / "scripts/nodes/simulator", "--ros-args", "-p"]
        environment = jazzy | {"ROS_DOMAIN_ID": domain}
        with subprocess.Popen([*node, f"run_folder:={launch.out}"], env=environment) as simulator:
            try:
                assert "black frames" in launch.ends(1, "failed")
            finally:
                simulator.kill()
    summary = Run(launch.out).summary
    assert summary["renderer"] == "external" and summary["frames"] < 12


def test_a_recorder_whose_disk_fills_fails_the_launch(jazzy, tmp_path):
    careful = jazzy | {"PYTHONDONTWRITEBYTECODE": "1"}  # Python might leave an empty .pyc file.
    with Launch(careful, tmp_path, "metric:=shadow", ENDLESS) as launch:
        launch.until_flying()
        (pid,) = (pid for pid, line in launch.processes().items() if "sunward/recorder\0" in line)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, 0))
        assert "File too large" in launch.ends(1, "incomplete")


def test_a_users_node_with_the_default_qos_is_told_the_fix(jazzy, tmp_path):
    marker, script = (
        tmp_path / "share/ament_index/resource_index/packages/mine",
        tmp_path / "lib/mine/node",
    )
    for path in (marker, script):
        path.parent.mkdir(parents=True)
        path.touch(0o755)
    script.write_text(USER_NODE.format(python=sys.executable))
    environment = jazzy | {"AMENT_PREFIX_PATH": f"{tmp_path}:{jazzy['AMENT_PREFIX_PATH']}"}
    node = "inspection_package:=mine", "inspection_executable:=node"
    with Launch(
        environment, tmp_path, f"set:={SHORT} planner=greedy camera.enabled=false", *node
    ) as launch:
        assert "Make it reliable and transient-local" in launch.ends(1, "incomplete")
    assert Run(launch.out).summary["inspected"] == 0
