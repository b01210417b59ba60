"""What a mission's settings describe. Each side builds its own."""

from functools import cached_property

from gnc_core.camera import Camera
from gnc_core.clock import Clock
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.orbits.relative_motion import RelativeMotion
from gnc_planning.safety.monitor import Monitor
from inspection_scene.load.target import load_target
from inspection_scene.model import TargetModel
from inspection_scene.pois.choose import make_pois
from inspection_scene.rays import RayCaster
from inspection_scene.scene import Scene, mean_earth
from inspection_scene.surface.elements import Elements, outer_elements
from inspection_scene.surface.map import SurfaceMap
from inspection_scene.surface.space import Space
from sunward.mission.resolve import make_monitor
from sunward.mission.settings import Mission


class Nominal:
    """Everything is built on first use, so that a node pays only for what it needs."""

    def __init__(self, mission: Mission) -> None:
        """The mission must be resolved, as a run folder's mission.yaml is."""
        self.mission = mission.model_copy(deep=True)

    @cached_property
    def model(self) -> TargetModel:
        """The target as its file has it."""
        return load_target(self.mission.target)

    @cached_property
    def ephemeris(self) -> Ephemeris:
        """The target's motion and the sky."""
        m = self.mission
        return Ephemeris(m.orbit, m.environment, m.target_motion, m.duration_orbits)

    @cached_property
    def motion(self) -> RelativeMotion:
        """The linear model of the chaser's motion."""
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
        """The model with its POIs."""
        mission, caster = self.mission, RayCaster(self.model)
        pois = make_pois(self.model, caster, mission.pois, mission.seed)
        scene = Scene(self.model, caster, pois, mission.limits, self.camera)
        return scene.under(mean_earth(self.ephemeris)) if mission.render.sky else scene

    @cached_property
    def elements(self) -> Elements:
        """The model's outer surface."""
        return outer_elements(self.scene)

    def surface_map(self) -> SurfaceMap:
        """Return a map on which nothing has been seen."""
        return SurfaceMap(self.elements, Space(self.model.radius_m))

    @cached_property
    def monitor(self) -> Monitor:
        """The margins of the safety constraints."""
        return make_monitor(self.mission, self.ephemeris)
