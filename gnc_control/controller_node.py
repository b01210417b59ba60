"""The controllers' nodes."""

from rclpy.node import Node

from gnc_control.attitude import AttitudeController
from gnc_control.thrust import ThrustController
from gnc_control.unloading import Unloader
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
        unloader: Unloader | None = None,
    ) -> None:
        self._thrusts = isinstance(controller, ThrustController)
        outputs = [topics.FORCE] if self._thrusts else [topics.TORQUE, topics.DUMP_COMMAND]
        super().__init__(node, [*topics.ESTIMATE, *topics.PLANS], outputs)
        self._controller, self._wall_step_s, self._unloader = controller, wall_step_s, unloader

    def run(self) -> Waiting[None]:
        """Send a command at each step."""
        while True:
            state = yield from self.inbox.state(topics.ESTIMATE)
            plan = yield from self.inbox.plan_to_follow(state.t_s, self._wall_step_s)
            command = self._controller.step(state, plan)
            if self._thrusts:
                self.send(self.outbox.force(state.t_s, command))
            else:
                dt_s = plan.next_s - plan.t_s
                dump_nm = self._unloader.step(state, dt_s, command) if self._unloader else None
                self.send(self.outbox.torque(state.t_s, command, dump_nm))
