"""The trajectory planner's node."""

from rclpy.node import Node

from gnc_planning.trajectory import TrajectoryPlanner
from gnc_ros import topics
from gnc_ros.inbox import Waiting
from gnc_ros.node import LockstepNode


class TrajectoryPlannerNode(LockstepNode):
    """The estimate and a decision in, a plan out."""

    def __init__(self, node: Node, planner: TrajectoryPlanner) -> None:
        super().__init__(node, [*topics.ESTIMATE, *topics.DECISIONS], topics.PLANS)
        self._planner = planner

    def run(self) -> Waiting[None]:
        """Plan at each step."""
        next_s = None
        while True:
            state = yield from self.inbox.state(topics.ESTIMATE, next_s)
            decision = yield from self.inbox.decision(state.t_s)
            plan = self._planner.step(state, decision, self.inbox.now_s())
            self.send(self.outbox.plan(plan))
            next_s = plan.next_s
