"""The node of either controller."""

from rclpy.node import Node

from gnc_control.attitude import AttitudeController
from gnc_control.thrust import ThrustController
from gnc_ros import topics
from gnc_ros.inbox import Waiting
from gnc_ros.node import LockstepNode


class ControllerNode(LockstepNode):
    """The estimate and a plan in, a force or a torque out."""

    def __init__(
        self,
        node: Node,
        controller: ThrustController | AttitudeController,
        wall_step_s: float | None,
    ) -> None:
        thrusts = isinstance(controller, ThrustController)
        output = topics.FORCE if thrusts else topics.TORQUE
        super().__init__(node, [*topics.ESTIMATE, *topics.PLANS], [output])
        self._command = self.outbox.force if thrusts else self.outbox.torque
        self._controller, self._wall_step_s = controller, wall_step_s

    def run(self) -> Waiting[None]:
        """Send a command at each step."""
        while True:
            state = yield from self.inbox.state(topics.ESTIMATE)
            plan = yield from self.inbox.plan_to_follow(state.t_s, self._wall_step_s)
            self.send(self._command(state.t_s, self._controller.step(state, plan)))
