"""The discrete planner's node."""

from dataclasses import replace

from rclpy.node import Node

from gnc_planning.discrete import DiscretePlanner
from gnc_planning.goals import AreaGoals
from gnc_ros import topics
from gnc_ros.inbox import Waiting
from gnc_ros.node import LockstepNode


class DiscretePlannerNode(LockstepNode):
    """The estimate, frames, observations and the last plan in, a decision out."""

    def __init__(self, node: Node, planner: DiscretePlanner, poi_count: int, seed: int) -> None:
        inputs = [*topics.ESTIMATE, topics.HEALTH, topics.IMAGE, topics.OBSERVATIONS, *topics.PLANS]
        self._surveyed = isinstance(planner.goals, AreaGoals)
        super().__init__(node, [*inputs, *topics.SURVEY * self._surveyed], topics.DECISIONS)
        self._planner, self._draws = planner, (poi_count, seed)

    def run(self) -> Waiting[None]:
        """Decide at each step, once any frame that the last plan asked for has its answer."""
        plan = None
        while True:
            state = yield from self.inbox.estimate(plan.next_s if plan else None)
            frame = observations = None
            if plan is not None and plan.capture:
                frame = yield from self.inbox.frame(state.t_s)
                observations = yield from self.inbox.observations(state.t_s, *self._draws)
                if self._surveyed:
                    survey = yield from self.inbox.survey(state.t_s)
                    observations = replace(observations, survey=survey)
            decision = self._planner.step(state, frame, observations, plan, self.inbox.now_s())
            self.send(self.outbox.decision(decision))
            plan = yield from self.inbox.plan(state.t_s)
