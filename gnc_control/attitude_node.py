"""The attitude controller's node."""

from rclpy.node import Node

from gnc_control.attitude import AttitudeController
from gnc_ros import topics
from gnc_ros.inbox import Waiting
from gnc_ros.node import LockstepNode


class AttitudeControllerNode(LockstepNode):
    """The estimate and a plan in, a torque out."""

    def __init__(
        self, node: Node, controller: AttitudeController, wall_step_s: float | None
    ) -> None:
        super().__init__(node, [*topics.ESTIMATE, *topics.PLANS], [topics.TORQUE])
        self._controller, self._wall_step_s = controller, wall_step_s

    def run(self) -> Waiting[None]:
        """Command a torque at each step."""
        while True:
            state = yield from self.inbox.state(topics.ESTIMATE)
            plan = yield from self.inbox.plan_to_follow(state.t_s, self._wall_step_s)
            self.send(self.outbox.torque(state.t_s, self._controller.step(state, plan)))
