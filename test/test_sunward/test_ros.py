"""The mission on real ROS 2, from a colcon build and from this environment."""

import os
import re
import shutil
import signal
import sys
import zipfile

import pytest
from launches import (
    ENDLESS,
    PATIENCE_S,
    ROOT,
    SHORT,
    SUNWARD,
    Launch,
    call,
)

from gnc_core.errors import InputError
from gnc_ros import topics
from sunward.bag_reader import Bag
from sunward.record.folder import Run
from sunward.ros import environment as ros_setup
from sunward.ros.arguments import LaunchArguments
from sunward.ros.nodes import NODES


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the checkout, so that building leaves nothing in it."""
    folder = tmp_path_factory.mktemp("source") / "sunward"
    litter = shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build", "install", "runs")
    return shutil.copytree(ROOT, folder, ignore=litter)


@pytest.fixture(scope="module")
def workspace(ros, source, tmp_path_factory):
    """The environment after a colcon build of Sunward and the example."""
    folder = tmp_path_factory.mktemp("workspace")
    paths = source, source / "examples" / "bright_patch"
    call([sys.executable, "-m", "colcon", "build", "--paths", *paths], ros, folder)
    listing = call(["bash", "-c", ". install/setup.bash && env -0"], ros, folder)
    return dict(entry.split("=", 1) for entry in listing.split("\0") if "=" in entry)


def test_a_colcon_build_flies_as_the_loop_does(workspace, tmp_path):
    sunward = shutil.which("sunward", path=workspace["PATH"])
    assert sunward.startswith(workspace["COLCON_PREFIX_PATH"])
    sets = [f"--set={assignment}" for assignment in SHORT.split()]
    call([sunward, "run", "--metric=shadow", *sets, "--out=loop"], workspace, tmp_path)
    check = ROOT / "test/helpers" / "ros_mission_check.py"
    command = [sys.executable, "-m", "launch_testing.launch_test", check]
    call([*command, "mission:=loop/mission.yaml", "out:=graph"], workspace, tmp_path)

    loop, graph = Run(tmp_path / "loop"), Run(tmp_path / "graph")
    assert loop.summary["inspected"] > 0 and graph.summary["status"] == "flown"
    assert graph.pois == loop.pois
    bags = [list(Bag(run.folder / "bag").packets(topics.STEP)) for run in (loop, graph)]
    assert bags[0] == bags[1]


def test_the_example_node_flies_a_mission(workspace, tmp_path):
    node = "inspection_package:=bright_patch", "inspection_executable:=inspect"
    with Launch(workspace, tmp_path, f"set:={SHORT}", *node) as launch:
        launch.ends(0, "flown")
    run = Run(launch.out)
    assert run.summary["metric"] == "bright_patch/inspect" and run.mission.forecast == "shadow"
    assert run.summary["inspected"] > 0
    assert all(poi["brightness"] > 0.05 for poi in run.pois if poi["brightness"] is not None)


def test_two_launches_at_once_end_by_ctrl_c_and_by_a_kill(ros, tmp_path):
    with (
        Launch(ros, tmp_path / "a", "metric:=shadow", ENDLESS) as first,
        Launch(ros, tmp_path / "b", "metric:=shadow", ENDLESS, "seed:=1") as second,
    ):
        first.until_flying()
        second.until_flying()
        os.killpg(first.process.pid, signal.SIGINT)
        logs = [first.ends(1, "incomplete")]
        flown_s = Run(second.out).summary["sim_time_s"]
        second.until(lambda: Run(second.out).summary["sim_time_s"] > flown_s)
        second.process.kill()
        logs.append(second.ends(-signal.SIGKILL, "incomplete"))
    assert len({re.search(r"ROS_DOMAIN_ID=(\d+)", log)[1] for log in logs}) == 2
    assert all((launch.out / "bag" / "metadata.yaml").exists() for launch in (first, second))


@pytest.mark.parametrize(
    ("number", "timeout_s", "cause"),
    [
        (signal.SIGKILL, PATIENCE_S, "thrust_controller.* died"),
        # Mostly /command/force, but a node that stops inside DDS can hold up another topic.
        (signal.SIGSTOP, 10, r"Nothing came on /\w+"),
    ],
)
def test_a_node_that_crashes_or_goes_silent_fails_the_run(ros, tmp_path, number, timeout_s, cause):
    with Launch(ros, tmp_path, "metric:=shadow", ENDLESS, f"timeout:={timeout_s}") as launch:
        launch.until_flying()
        launch.signal("thrust_controller", number)
        assert re.search(cause, launch.ends(1, "incomplete"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["metrc:=shadow"], "'metrc'. Choose from: metric"),
        (["shadow"], "NAME:=VALUE"),
        (["inspection_package:=absent", "inspection_executable:=x"], "package 'absent'"),
    ],
)
def test_bad_input_exits_2_and_starts_nothing(ros, tmp_path, arguments, cause):
    message = call([SUNWARD, "launch", *arguments], ros, tmp_path, status=2)
    assert cause in message and "Traceback" not in message
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"seed": "x"}, "seed:=x"),
        ({"simulator": "gazebo"}, "builtin"),
        ({"set": "camera.blur=1"}, "camera.blur"),
        ({"inspection_package": "a"}, "both"),
        ({"inspection_package": "a", "inspection_executable": "b", "metric": "vae"}, "forecast"),
    ],
)
def test_bad_arguments_are_named(values, cause):
    with pytest.raises(InputError, match=cause):
        LaunchArguments.read(values, []).load()


def test_without_ros_the_message_says_how_to_opt_in(monkeypatch):
    monkeypatch.setattr(sys, "path", [])
    with pytest.raises(InputError, match="NVIDIA's licence: pip install --no-deps isaacsim-ros2"):
        ros_setup.launch([])


def test_a_wheel_holds_the_data_and_the_executables(source, tmp_path):
    build = f"from setuptools.build_meta import build_wheel; build_wheel({str(tmp_path)!r})"
    package_files = {
        str(path.relative_to(source))
        for marker in source.glob("*/__init__.py")
        for path in marker.parent.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }
    call([sys.executable, "-c", build], None, source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        modes = {re.sub(r".*\.data/data/", "", i.filename): i.external_attr for i in wheel.filelist}
    shared = {"share/sunward/launch/mission.launch.py", "share/sunward/config/mission.rviz"}
    assert not (package_files | shared) - set(modes)
    assert all(modes[f"lib/sunward/{node}"] >> 16 & 0o100 for node in NODES)
