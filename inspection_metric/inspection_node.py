"""The inspection node."""

from rclpy.node import Node

from gnc_ros import topics
from gnc_ros.inbox import Waiting
from gnc_ros.node import LockstepNode
from inspection_metric.inspector import OnboardInspector


class InspectionNode(LockstepNode):
    """Frames and the estimate in, observations out."""

    def __init__(self, node: Node, inspector: OnboardInspector) -> None:
        super().__init__(
            node, [topics.IMAGE, *topics.ESTIMATE], [topics.OBSERVATIONS, *topics.SURVEY]
        )
        self._inspector = inspector

    def run(self) -> Waiting[None]:
        """Answer each frame."""
        while True:
            frame = yield from self.inbox.frame()
            state = yield from self.inbox.state(topics.ESTIMATE, frame.t_s)
            self.send(self.outbox.observations(self._inspector.step(state, frame)))
