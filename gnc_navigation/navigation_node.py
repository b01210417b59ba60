"""The navigation node."""

from rclpy.node import Node

from gnc_navigation.truth import TruthNavigation
from gnc_ros import topics
from gnc_ros.inbox import Waiting
from gnc_ros.node import LockstepNode


class NavigationNode(LockstepNode):
    """The true state in, the estimate out."""

    def __init__(self, node: Node, navigation: TruthNavigation) -> None:
        super().__init__(node, topics.TRUTH, [*topics.ESTIMATE, topics.HEALTH])
        self._navigation = navigation

    def run(self) -> Waiting[None]:
        """Answer each state."""
        while True:
            measured = yield from self.inbox.state(topics.TRUTH)
            self.send(self.outbox.estimate(self._navigation.step(measured)))
