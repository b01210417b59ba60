"""The mission: every setting of a run."""

from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from gnc_control.settings import ControlSettings
from gnc_core.camera import CameraSettings
from gnc_core.chaser import ChaserSettings
from gnc_core.orbits.elements import OrbitSettings
from gnc_core.orbits.ephemeris import EnvironmentSettings
from gnc_core.orbits.target_motion import TargetMotionSettings
from gnc_core.settings import Settings
from gnc_navigation.settings import NavigationSettings
from gnc_planning.safety.settings import SafetySettings
from gnc_planning.settings import PlanningSettings
from gnc_ros import topics
from inspection_metric.settings import DetectionSettings, MetricSettings, TrainingSettings
from inspection_scene.limits import LimitSettings
from inspection_scene.load.settings import TargetSettings
from inspection_scene.pois.settings import PoiSettings
from inspection_scene.render.settings import RenderSettings
from orbit_sim.damage.settings import DamageSettings
from orbit_sim.faults import FaultSettings
from orbit_sim.start import StartSettings
from orbit_sim.true_target import TruthSettings
from testbed_bridge.settings import TestbedSettings


class RecordSettings(Settings):
    """What goes into the run folder besides the tables and the frames."""

    bag: bool = True
    """Write a rosbag2."""
    report: bool = True
    """Write report.html."""
    can_be_legible: bool = False
    """Search a grid of views for the POIs that can be legible. It renders each POI at least once,
    and up to 100 times."""


class Mission(Settings):
    """The top level of a mission file."""

    format: Literal[1] = 1
    """The version of this file's layout."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Draws the POIs, the start on the orbit, the chaser's first orbit and all noise."""
    duration_orbits: float = Field(2.0, ge=0.001, le=50)
    """The longest that the mission may last."""
    metric: str = "legibility"
    """What judges a frame: `legibility`, `vae`, `shadow`, `illumination`, `geometric`, or one
    you installed."""
    forecast: str | None = None
    """The metric whose forecast the planner uses. Default: the same one."""
    planner: str = "lookahead"
    """What chooses the path: `lookahead`, `greedy`, or one you installed."""
    goal: Literal["surface", "pois"] | None = None
    """What the planner flies to see: the whole surface with the POIs on top, or the POIs alone.
    Default: `surface` if frames are searched for damage and the planner plans for area."""
    target: TargetSettings = TargetSettings()
    target_motion: TargetMotionSettings = TargetMotionSettings()
    pois: PoiSettings = PoiSettings()
    limits: LimitSettings = LimitSettings()
    orbit: OrbitSettings = OrbitSettings()
    environment: EnvironmentSettings = EnvironmentSettings()
    chaser: ChaserSettings = ChaserSettings()
    start: StartSettings = StartSettings()
    camera: CameraSettings = CameraSettings()
    render: RenderSettings = RenderSettings()
    truth: TruthSettings = TruthSettings()
    faults: FaultSettings = FaultSettings()
    damage: DamageSettings = DamageSettings()
    metrics: MetricSettings = MetricSettings()
    detection: DetectionSettings = DetectionSettings()
    training: TrainingSettings = TrainingSettings()
    navigation: NavigationSettings = NavigationSettings()
    planning: PlanningSettings = PlanningSettings()
    safety: SafetySettings = SafetySettings()
    control: ControlSettings = ControlSettings()
    testbed: TestbedSettings = TestbedSettings()
    record: RecordSettings = RecordSettings()

    def onboard(self) -> "Mission":
        """Return the mission without the sections that the flight software is not told of."""
        unknown = {"truth": TruthSettings(), "damage": DamageSettings(), "faults": FaultSettings()}
        return self.model_copy(update=unknown)

    @property
    def surveys(self) -> bool:
        """Whether frames are searched for damage, which makes a surface map."""
        return self.camera.enabled and self.detection.enabled

    @property
    def extra_topics(self) -> tuple[topics.Topic, ...]:
        """The topics that a step of this mission has besides `topics.STEP`."""
        sensed = (*topics.SENSORS, topics.HEALTH) if self.navigation.mode == "filter" else ()
        return (*sensed, *topics.DUMPS) if self.chaser.thrust_errors.any() else sensed

    @model_validator(mode="after")
    def _pulse_fits_a_step(self) -> "Mission":
        if self.chaser.min_impulse_ns > 0.25 * self.chaser.max_thrust_n * self.control.step_s:
            raise ValueError(
                "chaser.min_impulse_ns must be at most a quarter of chaser.max_thrust_n times "
                "control.step_s"
            )
        return self

    @model_validator(mode="after")
    def _camera_on_chaser(self) -> "Mission":
        if np.linalg.norm(self.camera.position_m) > self.chaser.radius_m:
            raise ValueError("camera.position_m must be within chaser.radius_m of the centre")
        return self
