"""The thrust controller's node."""

from rclpy.node import Node

from gnc_control.thrust import ThrustController
from gnc_ros import topics
from gnc_ros.inbox import Waiting
from gnc_ros.node import LockstepNode


class ThrustControllerNode(LockstepNode):
    """The estimate and a plan in, a force out."""

    def __init__(self, node: Node, controller: ThrustController, wall_step_s: float | None) -> None:
        super().__init__(node, [*topics.ESTIMATE, *topics.PLANS], [topics.FORCE])
        self._controller, self._wall_step_s = controller, wall_step_s

    def run(self) -> Waiting[None]:
        """Command a force at each step."""
        while True:
            state = yield from self.inbox.state(topics.ESTIMATE)
            plan = yield from self.inbox.plan_to_follow(state.t_s, self._wall_step_s)
            self.send(self.outbox.force(state.t_s, self._controller.step(state, plan)))
