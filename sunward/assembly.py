"""Builds a mission's components. The in-process loop and the ROS nodes both get theirs here."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gnc_control.attitude import AttitudeController
from gnc_control.thrust import ThrustController
from gnc_core.camera import Camera, CameraSettings
from gnc_core.clock import Clock
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_core.plugins import load_plugin
from gnc_core.views import Metric
from gnc_navigation.filter import FilterNavigation
from gnc_navigation.kalman import Kalman
from gnc_navigation.truth import TruthNavigation
from gnc_planning.context import PlanningContext
from gnc_planning.discrete import DiscretePlanner
from gnc_planning.safety.camera_watch import CameraWatch
from gnc_planning.safety.monitor import Monitor
from gnc_planning.trajectory import TrajectoryPlanner
from inspection_metric.checked import CheckedMetric
from inspection_metric.damage.detector import Detector
from inspection_metric.damage.examiner import Examiner
from inspection_metric.inspector import Inspector
from inspection_scene.load.target import load_target
from inspection_scene.model import TargetModel
from inspection_scene.pois.choose import make_pois
from inspection_scene.pois.lightable import Lightable, find_lightable
from inspection_scene.rays import RayCaster
from inspection_scene.render.earth_map import load_earth_map
from inspection_scene.render.variant import choose_variant
from inspection_scene.scene import Scene, mean_earth
from orbit_sim.damage.planting import Damage, damaged, plant_damage
from orbit_sim.grading.judge import Judge
from orbit_sim.imager import Imager
from orbit_sim.sensors import Sensors, first_estimate
from orbit_sim.simulator import Simulator
from orbit_sim.start import start_attitude
from orbit_sim.true_target import true_target, weathered
from orbit_sim.vehicle import Vehicle
from sunward.mission import defaults
from sunward.mission.settings import Mission
from sunward.training.trained import vae_weights

if TYPE_CHECKING:
    from isaac_bridge.renderer import IsaacRenderer


class Assembly:
    """Everything is built on first use, so that a node pays only for what it needs."""

    def __init__(self, mission: Mission) -> None:
        self.mission = mission
        self._metrics: dict[str, Metric] = {}

    def resolve(self) -> "Assembly":
        """Fill in each default that depends on the target, the orbit or the seed; return self.

        Components need a resolved mission. A run folder's mission.yaml already is one.
        """
        defaults.check_choices(self.mission)
        self.mission = defaults.with_sizes(defaults.with_orbit(self.mission), self.model.radius_m)
        self.mission = defaults.with_start(
            self.mission, self.model.radius_m, self.ephemeris, self.motion
        )
        return self

    def check(self, renders_here: bool = True) -> None:
        """Refuse what only building the true target and the camera of a resolved mission shows."""
        self.damage  # noqa: B018  Building it checks `pois`, `truth` and `damage`.
        camera, render = self.mission.camera, self.mission.render
        if camera.enabled and render.sky and render.earth_texture:
            load_earth_map(render.earth_texture)
        if camera.enabled and renders_here and render.variant in ("cuda", "llvm"):
            choose_variant(render.variant)

    @cached_property
    def model(self) -> TargetModel:
        """The target as the flight software knows it."""
        return load_target(self.mission.target)

    @cached_property
    def ephemeris(self) -> Ephemeris:
        """The target's motion and the sky."""
        m = self.mission
        return Ephemeris(m.orbit, m.environment, m.target_motion, m.duration_orbits)

    @cached_property
    def motion(self) -> RelativeMotion:
        """The flight software's model of the chaser's motion."""
        return RelativeMotion(self.ephemeris)

    @cached_property
    def clock(self) -> Clock:
        """The grid of step times."""
        navigation, longest_s = self.mission.navigation, self.mission.chaser.longest_step_s
        if navigation.mode == "filter":
            assert navigation.interval_s
            longest_s = min(longest_s, navigation.interval_s)
        return self.mission.control.clock(self.ephemeris.period_s, longest_s)

    @cached_property
    def camera(self) -> Camera:
        """The camera's intrinsics and mounting."""
        return Camera.from_settings(self.mission.camera)

    @cached_property
    def scene(self) -> Scene:
        """The target with its POIs."""
        mission, caster = self.mission, RayCaster(self.model)
        pois = make_pois(self.model, caster, mission.pois, mission.seed)
        scene = Scene(self.model, caster, pois, mission.limits, self.camera)
        return scene.under(mean_earth(self.ephemeris)) if mission.render.sky else scene

    @cached_property
    def true_scene(self) -> Scene:
        """The target and its POIs as they really are. Only the simulator and grading use it."""
        mission, scene = self.mission, self.scene
        model, pois = true_target(scene.model, scene.pois, mission.truth, self.ephemeris)
        if model is scene.model:
            return scene
        return Scene(model, RayCaster(model), pois, mission.limits, self.camera)

    @cached_property
    def lightable(self) -> Lightable:
        """Which POIs can be inspected at all."""
        return find_lightable(self.true_scene, self.ephemeris)

    @cached_property
    def monitor(self) -> Monitor:
        """The check of plans, which also grades the flight."""
        return defaults.make_monitor(self.mission, self.ephemeris)

    @cached_property
    def imager(self) -> Imager:
        """The true camera."""
        m = self.mission
        camera = m.truth.camera(m.camera)
        model = damaged(weathered(self.true_scene.model, m.truth, m.seed), self.damage)
        errors = m.truth.pointing_error_px, m.truth.sun_error_deg, m.faults.camera_blackout_s
        return Imager(model, camera, m.render, self.ephemeris, m.seed, *errors)

    @cached_property
    def damage(self) -> list[Damage]:
        """What is wrong with the true target."""
        m = self.mission
        return plant_damage(m.damage, self.scene, self.true_scene, m.truth, m.seed)

    @cached_property
    def judge(self) -> Judge:
        """The independent verdict on frames."""
        return Judge(self.true_scene, self.imager)

    @cached_property
    def can_be_legible(self) -> np.ndarray:
        """Which POIs the judge passes in some view of a fixed grid."""
        from orbit_sim.grading.grid import can_be_legible

        camera, render = self.imager.settings, self.mission.render
        return can_be_legible(self.true_scene, camera, render, self.ephemeris)

    @property
    def keep_out_radius_m(self) -> float:
        """The keep-out sphere's radius."""
        assert self.mission.limits.keep_out_radius_m is not None
        return self.mission.limits.keep_out_radius_m

    @property
    def q_hill_start(self) -> np.ndarray:
        """The chaser's first attitude."""
        return start_attitude(
            self.mission.start.state_hill[:3],
            self.camera.boresight_chaser,
            self.ephemeris.sun_hill(0.0),
            self.mission.safety.sun_exclusion_deg,
        )

    def metric(self, name: str) -> Metric:
        """Return the metric of that name, built once."""
        if name not in self._metrics:
            settings = self.mission.metrics
            if name == "vae":
                settings = settings.with_defaults(weights=vae_weights(self.mission, self.model))
            self._metrics[name] = load_plugin("metric", name)(self.scene, settings)
        return self._metrics[name]

    def checked_metric(self, name: str) -> CheckedMetric:
        """Return that metric as a flight uses it: a nu that is no probability is an error."""
        return CheckedMetric(name, self.metric(name))

    def vehicle(self) -> Vehicle:
        """Return the true chaser at the start of the mission."""
        m = self.mission
        return Vehicle(m.chaser, self.ephemeris, m.seed, m.start.state_hill, self.q_hill_start)

    def simulator(self) -> Simulator:
        """Return a simulator at the start of the mission."""
        m, sensors = self.mission, None
        if m.navigation.mode == "filter":
            sensors = Sensors(m.navigation, self.ephemeris, self.model.radius_m, m.seed)
        in_isaac = m.render.engine == "isaac" and m.camera.enabled
        imager = self.imager.through(self.isaac) if in_isaac else self.imager
        return Simulator(self.vehicle(), imager, sensors)

    def isaac(self, model: TargetModel, camera: CameraSettings) -> "IsaacRenderer":
        """Start Isaac Sim, with a model on its stage."""
        from isaac_bridge.renderer import IsaacRenderer

        return IsaacRenderer(model, camera, self.mission.chaser.radius_m, self.mission.render)

    def navigation(self) -> TruthNavigation | FilterNavigation:
        """Return the navigation component."""
        m = self.mission
        if m.navigation.mode == "truth":
            return TruthNavigation()
        tumbles = m.target_motion.mode == "tumble"
        first = first_estimate(self.vehicle().state, m.navigation, tumbles, m.seed)
        kalman = Kalman(m.navigation, m.chaser, m.target_motion, self.ephemeris, self.motion)
        return FilterNavigation(m.navigation, m.chaser, kalman, first)

    def inspector(self) -> Inspector:
        """Return the inspection component."""
        m, detector = self.mission, None
        if m.detection.enabled:
            examiner = Examiner(self.scene, self.ephemeris, m.detection, m.camera, m.render)
            detector = Detector(examiner, self.scene.feature_size_m, m.seed)
        return Inspector(self.scene, self.ephemeris, self.checked_metric(m.metric), detector)

    def discrete_planner(self) -> DiscretePlanner:
        """Return the discrete planner component."""
        mission = self.mission
        context = PlanningContext(
            settings=mission.planning,
            safety=mission.safety,
            scene=self.scene,
            ephemeris=self.ephemeris,
            motion=self.motion,
            chaser=mission.chaser,
            clock=self.clock,
            frame_interval_s=mission.camera.min_interval_s,
            forecast=self.checked_metric(mission.forecast or mission.metric).forecast,
            seed=mission.seed,
        )
        planner = load_plugin("planner", mission.planner)(context)
        return DiscretePlanner(context, planner, self.monitor, CameraWatch(mission.camera))

    def trajectory_planner(self) -> TrajectoryPlanner:
        """Return the trajectory planner component."""
        return TrajectoryPlanner(
            self.mission.chaser, self.ephemeris, self.motion, self.clock, self.monitor
        )

    def attitude_controller(self) -> AttitudeController:
        """Return the attitude controller component."""
        return AttitudeController(self.mission.control, self.mission.chaser, self.ephemeris)

    def thrust_controller(self) -> ThrustController:
        """Return the thrust controller component."""
        return ThrustController(self.mission.control, self.mission.chaser, self.motion)
