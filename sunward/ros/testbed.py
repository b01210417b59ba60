"""Builds the testbed's components and nodes, which stand in the simulator's place."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from sunward.loop import fly
from sunward.sides.together import Sides
from sunward.sides.world import World
from testbed_bridge.bridge import Bridge
from testbed_bridge.fence import Fence
from testbed_bridge.scaling import Scaling
from testbed_bridge.table import Table

if TYPE_CHECKING:
    from testbed_bridge.wall_node import WallNode


def make_bridge(world: World) -> Bridge:
    """Return the bridge of a resolved mission."""
    mission, testbed = world.mission, world.mission.testbed
    scaling = Scaling(testbed, mission.chaser, world.ephemeris, world.motion)
    start = scaling.resting(mission.start.state_hill[:3], world.q_hill_start)
    step_s = world.clock.step_s / testbed.time_scale
    fence = Fence(testbed, world.model.radius_m / testbed.length_scale, step_s)
    return Bridge(scaling, fence, world.clock, start)


def make_table(world: World, bridge: Bridge) -> Table:
    """Return the emulated table, with its puck near the bridge's start."""
    return Table(world.mission.testbed, bridge.start, bridge.step_s, world.mission.seed)


def warm_up(sides: Sides) -> None:
    """Simulate up to the first frame. That compiles and caches what would stall the flight."""
    next((step for step in fly(sides.flight, sides.world) if step.observations), None)


def make_node(name: str, node: Any, world: World, folder: Path) -> "WallNode":
    """Return the node `testbed`, `table` or `table_camera`."""
    from testbed_bridge.bridge_node import BridgeNode
    from testbed_bridge.table_node import TableCameraNode, TableNode

    mission, bridge = world.mission, make_bridge(world)
    if name == "table":
        return TableNode(node, mission.testbed, make_table(world, bridge), folder)
    if name == "table_camera":
        return TableCameraNode(node, bridge.scaling, world.imager)
    return BridgeNode(node, bridge, world.camera, mission.camera.enabled, folder)
