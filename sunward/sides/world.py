"""The world: the true target, orbit and sky, and the simulator of the chaser in them."""

from functools import cached_property

import numpy as np

from gnc_core.messages import State
from inspection_scene.rays import RayCaster
from inspection_scene.render.earth_map import load_earth_map
from inspection_scene.render.variant import choose_variant
from inspection_scene.scene import Scene
from inspection_scene.surface.elements import Elements
from orbit_sim.damage.piece import Damage, damaged
from orbit_sim.damage.planting import plant_damage
from orbit_sim.imager import Imager
from orbit_sim.sensors import Sensors, first_estimate
from orbit_sim.simulator import Simulator
from orbit_sim.start import start_attitude
from orbit_sim.true_target import true_target, turned, weathered
from orbit_sim.vehicle import Vehicle
from sunward.mission.settings import Mission
from sunward.sides.nominal import Nominal


class World(Nominal):
    """Its `scene` is the model before `truth` and `damage` change it. Its ephemeris is true."""

    def __init__(self, mission: Mission) -> None:
        motion = mission.truth.motion(mission.target_motion)
        super().__init__(mission.model_copy(update={"target_motion": motion}))

    def check(self, renders_here: bool = True) -> None:
        """Refuse what only building the true target and the camera shows."""
        self.damage  # noqa: B018  Building it checks `pois`, `truth` and `damage`.
        if self.mission.surveys:
            self.elements  # noqa: B018  That checks the map's size, and caches it for the flight.
        camera, render = self.mission.camera, self.mission.render
        if camera.enabled and render.sky and render.earth_texture:
            load_earth_map(render.earth_texture)
        if camera.enabled and renders_here and render.variant in ("cuda", "llvm"):
            choose_variant(render.variant)

    @cached_property
    def true_scene(self) -> Scene:
        """The target and its POIs as they really are."""
        mission, scene = self.mission, self.scene
        model, pois = true_target(scene.model, scene.pois, mission.truth, self.ephemeris)
        if model is scene.model:
            return scene
        return Scene(model, RayCaster(model), pois, mission.limits, self.camera)

    @cached_property
    def true_elements(self) -> Elements:
        """The elements where the parts really are."""
        return turned(self.model, self.elements, self.mission.truth)[1]

    @cached_property
    def damage(self) -> list[Damage]:
        """What is wrong with the true target."""
        m = self.mission
        scenes = self.scene, self.true_scene
        return plant_damage(m.damage, *scenes, lambda: self.true_elements, m.truth, m.seed)

    @cached_property
    def imager(self) -> Imager:
        """The true camera."""
        m = self.mission
        model = damaged(weathered(self.true_scene.model, m.truth, m.seed), self.damage)
        errors = m.truth.pointing_error_px, m.truth.sun_error_deg, m.faults.camera_blackout_s
        return Imager(model, m.truth.camera(m.camera), m.render, self.ephemeris, m.seed, *errors)

    @property
    def q_hill_start(self) -> np.ndarray:
        """The chaser's first attitude."""
        m, sun_hill = self.mission, self.ephemeris.sun_hill(0.0)
        r_m, boresight = m.start.state_hill[:3], self.camera.boresight_chaser
        return start_attitude(r_m, boresight, sun_hill, m.safety.sun_exclusion_deg)

    def vehicle(self) -> Vehicle:
        """Return the true chaser at the start of the mission."""
        m, start = self.mission, (self.mission.start.state_hill, self.q_hill_start)
        return Vehicle(m.chaser, self.ephemeris, m.seed, *start, drag_scale=m.truth.drag_scale)

    def sensors(self) -> Sensors | None:
        """Return the navigation sensors, if the mission flies on a filter."""
        m = self.mission
        if m.navigation.mode == "truth":
            return None
        return Sensors(m.navigation, self.ephemeris, self.model.radius_m, m.seed)

    def hand_over(self) -> State | None:
        """Return the rough state that the approach gives a filter, if there is one."""
        m = self.mission
        if m.navigation.mode == "truth":
            return None
        tumbles = m.target_motion.mode == "tumble"
        return first_estimate(self.vehicle().state, m.navigation, tumbles, m.seed)

    def simulator(self) -> Simulator:
        """Return a simulator at the start of the mission."""
        m, imager = self.mission, self.imager
        if m.render.engine == "isaac" and m.camera.enabled:
            from isaac_bridge.renderer import IsaacRenderer

            imager = imager.through(
                lambda model, camera: IsaacRenderer(model, camera, m.chaser.radius_m, m.render)
            )
        return Simulator(self.vehicle(), imager, self.sensors())
