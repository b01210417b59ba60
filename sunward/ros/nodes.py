"""The node executables. Each builds its component from the mission.yaml of a run folder."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gnc_core.errors import InputError
from sunward.threads import use_one_blas_thread

if TYPE_CHECKING:
    from gnc_ros.node import LockstepNode
    from testbed_bridge.wall_node import WallNode

SIMULATORS: dict[str, tuple[str, ...]] = {
    "builtin": ("simulator",),
    "isaac": ("simulator",),  # Which starts Isaac Sim, as render.engine then says.
    "testbed": ("testbed",),
    "rehearsal": ("testbed", "table", "table_camera"),
    "external": (),
}
"""The executables that each `simulator:=` starts beside the flight's."""
FLIGHT_NODES = (
    *("navigation", "inspection", "discrete_planner", "trajectory_planner"),
    *("attitude_controller", "thrust_controller", "recorder"),
)
NODES = (*dict.fromkeys(name for names in SIMULATORS.values() for name in names), *FLIGHT_NODES)
TIMEOUT_S = 120.0


def main(name: str) -> None:
    """Run one of `NODES` until it is stopped."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Until it spins, a node has nothing to save.
    use_one_blas_thread()
    import rclpy

    from gnc_ros.inbox import StreamError

    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    node = rclpy.create_node(name)
    status = 0
    try:
        _build(name, node).spin()
    except (InputError, StreamError, OSError) as error:
        print(f"sunward: {error}", file=sys.stderr)
        status = 2 if isinstance(error, InputError) else 1
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        node.destroy_node()
        rclpy.shutdown()
    sys.stdout.flush()
    os._exit(status)  # Tearing down the interpreter would cost each node half a second.


def _build(name: str, node: Any) -> "LockstepNode | WallNode":
    from gnc_control.controller_node import ControllerNode
    from gnc_navigation.filter import FilterNavigation
    from gnc_navigation.filter_node import FilterNode
    from gnc_navigation.navigation_node import NavigationNode
    from gnc_planning.discrete_node import DiscretePlannerNode
    from gnc_planning.trajectory_node import TrajectoryPlannerNode
    from inspection_metric.inspection_node import InspectionNode
    from orbit_sim.simulator_node import SimulatorNode
    from sunward.mission.file import load_mission
    from sunward.record.recorder import MAPPED_BY, provenance
    from sunward.ros.recorder_node import RecorderNode
    from sunward.ros.testbed import make_node
    from sunward.sides.together import Sides

    folder = Path(node.declare_parameter("run_folder", ".").value)
    timeout_s = node.declare_parameter("timeout_s", TIMEOUT_S).value
    sides = Sides(load_mission(folder / "mission.yaml"))
    flight, world = sides.flight, sides.world
    wall_clock = node.declare_parameter("wall_clock", False).value
    wall_step_s = sides.mission.control.step_s if wall_clock else None
    if wall_clock and name == "recorder":
        os.nice(5)  # It renders, which must not delay the control loop.
    match name:
        case "testbed" | "table" | "table_camera":
            return make_node(name, node, world, folder)
        case "simulator":
            return SimulatorNode(node, world.simulator(), timeout_s)
        case "navigation":
            if isinstance(navigation := flight.navigation(world.hand_over()), FilterNavigation):
                return FilterNode(node, navigation)
            return NavigationNode(node, navigation)
        case "inspection":
            return InspectionNode(node, flight.inspector())
        case "discrete_planner":
            return DiscretePlannerNode(
                node, flight.discrete_planner(), len(flight.scene.pois), flight.mission.seed
            )
        case "trajectory_planner":
            return TrajectoryPlannerNode(node, flight.trajectory_planner())
        case "attitude_controller":
            return ControllerNode(
                node, flight.attitude_controller(), wall_step_s, flight.unloader()
            )
        case "thrust_controller":
            return ControllerNode(node, flight.thrust_controller(), wall_step_s)
    facts = provenance(sides)
    if node.declare_parameter("external", False).value:
        facts["renderer"] = "external"
    if outside := node.declare_parameter("inspection_node", "").value:
        facts |= {"metric": outside, MAPPED_BY: None}
    if wall_clock:
        facts["wall_clock"] = True
    return RecorderNode(node, sides.grading, folder, facts, timeout_s)
