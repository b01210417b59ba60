"""The launch description of a mission: prepare it, start the nodes, and see them all end."""

import os
import shlex
import sys
from pathlib import Path
from typing import Any

from ament_index_python import PackageNotFoundError, get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, EmitEvent, OpaqueFunction
from launch.events import Shutdown
from launch.substitutions import SubstitutionFailure
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage
from rclpy.utilities import get_rmw_implementation_identifier

from gnc_core.errors import InputError
from sunward.console import OUT, print_summary, progress_bar
from sunward.record.folder import Run
from sunward.report.single import finish_run
from sunward.ros.arguments import LaunchArguments
from sunward.ros.network import lease_domain, loopback_environment
from sunward.ros.nodes import FLIGHT_NODES, SIMULATORS
from sunward.ros.testbed import warm_up
from sunward.runner import prepare
from testbed_bridge.bridge import BRAKING_S


def generate_launch_description() -> LaunchDescription:
    """Return what mission.launch.py launches."""
    declared = [
        DeclareLaunchArgument(name, default_value=str(field.default or ""), description=text)
        for name, field in LaunchArguments.model_fields.items()
        if (text := field.description)
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_start)])


def _start(context: LaunchContext) -> list[Node]:
    try:
        return _Flight(context).nodes
    except (InputError, OSError, KeyboardInterrupt) as error:
        print(f"sunward: {str(error) or 'interrupted'}", file=sys.stderr)
        sys.stdout.flush()
        # launch turns every exception into status 1. Nothing has started yet that needs stopping.
        os._exit(2 if isinstance(error, InputError) else 1)


class _Flight:
    """One launch. The first node to end stops the rest, and the last one gives the verdict."""

    def __init__(self, context: LaunchContext) -> None:
        given = LaunchArguments.read(context.launch_configurations, context.argv)
        mission = given.load()
        outside = given.inspection_package, given.inspection_executable
        if given.inspection_package:
            _check_installed(context, *outside)
        if given.rviz:
            _check_installed(context, "rviz2", "rviz2")
        self._lease, domain = lease_domain(given.simulator)
        sides, self._folder = prepare(mission, given.out, verbose=True)
        if given.wall_clock:
            warm_up(sides)
        lab = given.network == "lab"
        where = "on the lab's network" if lab else "on this machine only"
        OUT.print(f"ROS 2      ROS_DOMAIN_ID={domain}, {where}")

        local = loopback_environment(os.environ, domain, get_rmw_implementation_identifier())
        self._environment = dict(os.environ) if lab else local
        parameters = {"run_folder": _text(self._folder), "timeout_s": given.timeout}
        parameters["wall_clock"] = self._wall_clock = given.wall_clock
        parameters["external"] = given.simulator == "external"
        self.nodes = []
        if given.inspection_package:
            parameters["inspection_node"] = _text("{}/{}".format(*outside))
            self.nodes.append(self._node(*outside, parameters=[parameters], on_exit=self._on_exit))
        for name in (*SIMULATORS[given.simulator], *FLIGHT_NODES):
            if name != "inspection" or not given.inspection_package:
                node = self._node("sunward", name, parameters=[parameters], on_exit=self._on_exit)
                self.nodes.append(node)
        self._running, self._recorder, self._recorded = len(self.nodes), node, False
        if given.rviz:
            config = Path(get_package_share_directory("sunward"), "config", "mission.rviz")
            options = {"arguments": ["-d", str(config)], "parameters": [{"use_sim_time": True}]}
            self.nodes.append(self._node("rviz2", "rviz2", **options))

        self._bar = progress_bar()
        self._task = self._bar.add_task(
            "Starting the nodes", total=sides.world.ephemeris.duration_s
        )
        self._bar.start()
        self._show_progress(context)

    def _node(self, package: str | None, executable: str | None, **options: Any) -> Node:
        """Return a node that the kernel ends if the launcher dies; some first save or brake."""
        ours = package == "sunward"
        # A node that is killed outright can stall the others' DDS just when they have to brake.
        gently = ours and (self._wall_clock or executable == "recorder")
        prefix = ["setpriv", "--pdeathsig", "TERM" if gently else "KILL"]
        if executable in SIMULATORS["rehearsal"]:
            options["sigterm_timeout"] = str(BRAKING_S + 5)
        return Node(
            package=package,
            executable=executable,
            exec_name=executable,
            prefix=shlex.join([*prefix, sys.executable] if ours else prefix),
            env=self._environment,
            output="screen",
            **options,
        )

    def _show_progress(self, context: LaunchContext) -> None:
        if (summary := Run(self._folder).summary)["sim_time_s"]:
            done = f"Flying: {summary['inspected']} POIs inspected"
            self._bar.update(self._task, completed=summary["sim_time_s"], description=done)
        self._next_look = context.asyncio_loop.call_later(1, self._show_progress, context)

    def _on_exit(self, event: Any, context: LaunchContext) -> list[Any]:
        self._running -= 1
        self._recorded |= event.action is self._recorder and event.returncode == 0
        if event.process_name.startswith("testbed-") and event.returncode:
            self._recorded = False  # The flyer may not have stopped.
        if not self._running:
            return [OpaqueFunction(function=self._conclude)]
        if context.is_shutdown:
            return []
        if event.returncode == 0 and not self._recorded:  # launch itself reports a crash.
            print(f"sunward: The node {event.process_name} ended too soon.", file=sys.stderr)
        return [EmitEvent(event=Shutdown(reason=f"{event.process_name} ended"))]

    def _conclude(self, _context: LaunchContext) -> None:
        self._next_look.cancel()
        self._bar.stop()
        self._lease.close()
        if self._recorded:
            finish_run(self._folder)
        print_summary(run := Run(self._folder))
        if not (self._recorded and run.summary["status"] == "flown"):
            raise RuntimeError("The mission was not flown.")  # Which makes launch exit with 1.


def _text(value: object) -> ParameterValue:
    """Keep launch from reading a parameter as YAML."""
    return ParameterValue(str(value), value_type=str)


def _check_installed(context: LaunchContext, package: str | None, executable: str | None) -> None:
    try:
        ExecutableInPackage(executable, package).perform(context)
    except (PackageNotFoundError, SubstitutionFailure, ValueError) as error:
        raise InputError(
            f"No sourced ROS package {package!r} has an executable {executable!r}. "
            "Build or install it, and source its setup.bash."
        ) from error
