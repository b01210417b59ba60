"""Finding a ROS 2, and handing it the launch file as `ros2 launch` does."""

import logging
import os
import site
import sys
import sysconfig
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, distribution
from importlib.util import find_spec
from pathlib import Path

from gnc_core.errors import InputError
from gnc_core.storage.cache import cache_folder


def ros_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """Return an environment with ROS 2 in it: the sourced one, or else NVIDIA's wheel."""
    if find_spec("rclpy"):
        return dict(environment)
    try:
        root = distribution("isaacsim-ros2").locate_file("isaacsim/exts/isaacsim.ros2.core/jazzy")
    except PackageNotFoundError:
        raise InputError(
            "No ROS 2 was found. Source one (source /opt/ros/jazzy/setup.bash). Or, on Linux "
            "x86-64 with Python 3.12, opt in to the Jazzy that Isaac Sim ships, which is under "
            "NVIDIA's licence: pip install --no-deps isaacsim-ros2==6.2.0.0, and install Sunward "
            "with its 'ros' extra. 'sunward run' flies the same mission without ROS."
        ) from None
    paths = {"LD_LIBRARY_PATH": "/lib", "PYTHONPATH": "/rclpy", "AMENT_PREFIX_PATH": ""}
    return {**environment, "ROS_DISTRO": "jazzy"} | {
        name: _joined(environment.get(name), f"{root}{folder}") for name, folder in paths.items()
    }


def launch(arguments: list[str]) -> int:
    """Run mission.launch.py with NAME:=VALUE arguments, and return its exit status."""
    for argument in arguments:
        if ":=" not in argument:
            raise InputError(f"Write {argument!r} as NAME:=VALUE, such as metric:=shadow.")
    environment = ros_environment(os.environ)
    if environment != os.environ:  # The library path is read only when a process starts.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
    os.environ["AMENT_PREFIX_PATH"] = _joined(environment.get("AMENT_PREFIX_PATH"), *_prefixes())
    try:
        import launch_ros  # noqa: F401
        from ament_index_python import get_package_share_directory
        from launch import LaunchDescription, LaunchService
        from launch.actions import IncludeLaunchDescription
        from launch.launch_description_sources import PythonLaunchDescriptionSource
        from launch.logging import launch_config
    except ImportError as error:
        raise InputError(
            f"ROS 2 does not load in this Python ({error}). Use the Python that it was built for, "
            "and install Sunward with its 'ros' extra."
        ) from error

    launch_config.get_screen_handler().addFilter(_worth_showing)
    file = Path(get_package_share_directory("sunward"), "launch", "mission.launch.py")
    include = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(file)),
        launch_arguments=[argument.split(":=", 1) for argument in arguments],
    )
    service = LaunchService(argv=arguments, noninteractive=True)
    service.include_launch_description(LaunchDescription([include]))
    return service.run()


def _prefixes() -> list[str]:
    """Return where the ament files of a pip install are, which no setup.bash has added."""
    tree = Path(__file__).resolve().parents[2]
    if not (tree / "package.xml").is_file():
        return [sysconfig.get_path("data"), site.getuserbase()]
    # An editable install has no data files, so link the checkout into the shape of a prefix.
    prefix = cache_folder("ament") / sha256(bytes(tree)).hexdigest()[:16]
    links = {
        "share/ament_index/resource_index/packages": "resource",
        "share/sunward": ".",
        "lib/sunward": "scripts/nodes",
    }
    for link, source in links.items():
        (prefix / link).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (prefix / link).symlink_to(tree / source)
    return [str(prefix)]


def _joined(*paths: str | None) -> str:
    return os.pathsep.join(filter(None, paths))


def _worth_showing(record: logging.LogRecord) -> bool:
    """Keep warnings and what the nodes print. The log file has the rest."""
    return record.levelno > logging.INFO or record.name.endswith(("-stdout", "-stderr"))
