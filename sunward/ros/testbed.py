"""Builds the testbed's components and nodes, as `Assembly` does the flight's."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from sunward.assembly import Assembly
from sunward.loop import fly
from testbed_bridge.bridge import Bridge
from testbed_bridge.fence import Fence
from testbed_bridge.scaling import Scaling
from testbed_bridge.table import Table

if TYPE_CHECKING:
    from testbed_bridge.wall_node import WallNode


def make_bridge(assembly: Assembly) -> Bridge:
    """Return the bridge of a resolved mission."""
    mission, testbed = assembly.mission, assembly.mission.testbed
    scaling = Scaling(testbed, mission.chaser, assembly.ephemeris, assembly.motion)
    start = scaling.resting(mission.start.state_hill[:3], assembly.q_hill_start)
    step_s = assembly.clock.step_s / testbed.time_scale
    fence = Fence(testbed, assembly.model.radius_m / testbed.length_scale, step_s)
    return Bridge(scaling, fence, assembly.clock, start)


def make_table(assembly: Assembly, bridge: Bridge) -> Table:
    """Return the emulated table, with its puck near the bridge's start."""
    return Table(assembly.mission.testbed, bridge.start, bridge.step_s, assembly.mission.seed)


def warm_up(assembly: Assembly) -> None:
    """Simulate up to the first frame. That compiles and caches what would stall the flight."""
    next((step for step in fly(assembly) if step.observations), None)


def make_node(name: str, node: Any, assembly: Assembly, folder: Path) -> "WallNode":
    """Return the node `testbed`, `table` or `table_camera`."""
    from testbed_bridge.bridge_node import BridgeNode
    from testbed_bridge.table_node import TableCameraNode, TableNode

    mission, bridge = assembly.mission, make_bridge(assembly)
    if name == "table":
        return TableNode(node, mission.testbed, make_table(assembly, bridge), folder)
    if name == "table_camera":
        return TableCameraNode(node, bridge.scaling, assembly.imager)
    return BridgeNode(node, bridge, assembly.camera, mission.camera.enabled, folder)
