"""The navigation node, when it runs the filter."""

import numpy as np
from rclpy.node import Node

from gnc_navigation.filter import FilterNavigation
from gnc_ros import topics
from gnc_ros.convert import xyz
from gnc_ros.inbox import Waiting
from gnc_ros.node import LockstepNode


class FilterNode(LockstepNode):
    """Sensor readings and the thrust command in, the estimate out. It never hears the truth."""

    def __init__(self, node: Node, navigation: FilterNavigation) -> None:
        super().__init__(node, [*topics.SENSORS, topics.FORCE], [*topics.ESTIMATE, topics.HEALTH])
        self._navigation = navigation

    def run(self) -> Waiting[None]:
        """Answer each step's readings."""
        force_n = np.zeros(3)
        while True:
            readings = yield from self.inbox.readings()
            self.send(self.outbox.estimate(self._navigation.step(readings, force_n)))
            force_n = xyz((yield from self.inbox.take(topics.FORCE, readings.t_s)).wrench.force)
