"""The flight side: the onboard model, and the components that fly on it."""

from functools import partial

from gnc_control.attitude import AttitudeController
from gnc_control.thrust import ThrustController
from gnc_control.unloading import Unloader
from gnc_core.messages import State
from gnc_core.plugins import load_plugin
from gnc_core.views import Metric
from gnc_navigation.filter import FilterNavigation
from gnc_navigation.kalman import Kalman
from gnc_navigation.truth import TruthNavigation
from gnc_planning.context import PlanningContext
from gnc_planning.discrete import DiscretePlanner
from gnc_planning.goals import AreaGoals, PoiGoals
from gnc_planning.safety.camera_watch import CameraWatch
from gnc_planning.trajectory import TrajectoryPlanner
from inspection_metric.checked import CheckedMetric
from inspection_metric.damage.examiner import Examiner
from inspection_metric.damage.prospects import chance_of_checking
from inspection_metric.inspector import Inspector, OnboardInspector
from sunward.mission.lens import frame_m2
from sunward.mission.settings import Mission
from sunward.sides.nominal import Nominal
from sunward.training.trained import build_metric


class Flight(Nominal):
    """Builds the flight components, for the loop and the ROS nodes alike."""

    def __init__(self, mission: Mission) -> None:
        super().__init__(mission.onboard())
        self._metrics: dict[str, Metric] = {}

    def metric(self, name: str) -> Metric:
        """Return the metric of that name, built once."""
        if name not in self._metrics:
            self._metrics[name] = build_metric(name, self)
        return self._metrics[name]

    def navigation(self, handed_over: State | None) -> TruthNavigation | FilterNavigation:
        """Return the navigation component. A filter starts from the state that it is handed."""
        m = self.mission
        if handed_over is None:
            return TruthNavigation()
        kalman = Kalman(m.navigation, m.chaser, m.target_motion, self.ephemeris, self.motion)
        return FilterNavigation(m.navigation, m.chaser, kalman, handed_over)

    def inspector(self, metric: str | None = None) -> OnboardInspector:
        """Return the inspection component, or one that only scores, with another metric."""
        m, search, name = self.mission, None, metric or self.mission.metric
        if m.surveys and not metric:
            examiner = Examiner(self.scene, self.elements, m.detection, m.camera, m.render)
            search = examiner, self.surface_map()
        inspector = Inspector(self.scene, CheckedMetric(name, self.metric(name)), m.seed, search)
        return OnboardInspector(inspector, self.camera, self.ephemeris)

    def planning_context(self) -> PlanningContext:
        """Return what a planner is given."""
        m, name = self.mission, self.mission.forecast or self.mission.metric
        return PlanningContext(
            settings=m.planning,
            safety=m.safety,
            scene=self.scene,
            ephemeris=self.ephemeris,
            motion=self.motion,
            chaser=m.chaser,
            clock=self.clock,
            frame_interval_s=m.camera.min_interval_s,
            forecast=CheckedMetric(name, self.metric(name)).forecast,
            seed=m.seed,
        )

    def discrete_planner(self) -> DiscretePlanner:
        """Return the discrete planner component."""
        m, context = self.mission, self.planning_context()
        planner = load_plugin("planner", m.planner)
        if m.goal == "surface":
            forecast = partial(chance_of_checking, self.scene)
            own = bool(m.pois.file or m.pois.parts)
            goals: PoiGoals = AreaGoals(
                context, planner, self.surface_map(), forecast, frame_m2(m), own
            )
        else:
            goals = PoiGoals(context, planner)
        return DiscretePlanner(goals, self.monitor, CameraWatch(m.camera))

    def trajectory_planner(self) -> TrajectoryPlanner:
        """Return the trajectory planner component."""
        chaser = self.mission.chaser
        return TrajectoryPlanner(chaser, self.ephemeris, self.motion, self.clock, self.monitor)

    def attitude_controller(self) -> AttitudeController:
        """Return the attitude controller component."""
        return AttitudeController(self.mission.control, self.mission.chaser, self.ephemeris)

    def unloader(self) -> Unloader | None:
        """Return what unloads the wheels, if the thrusters can load them."""
        return Unloader(self.mission.chaser) if self.mission.chaser.thrust_errors.any() else None

    def thrust_controller(self) -> ThrustController:
        """Return the thrust controller component."""
        return ThrustController(self.mission.control, self.mission.chaser, self.motion)
