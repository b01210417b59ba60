"""All three sides of one mission, for what flies it or replays it in one process."""

from sunward.mission.settings import Mission
from sunward.sides.flight import Flight
from sunward.sides.grading import Grading
from sunward.sides.world import World


class Sides:
    """It only holds them. No side refers to it."""

    def __init__(self, mission: Mission) -> None:
        """The mission must be resolved."""
        self.mission, self.flight, self.world = mission, Flight(mission), World(mission)
        self.grading = Grading(self.world)
