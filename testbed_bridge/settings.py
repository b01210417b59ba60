"""The room, the free-flyer and their emulation. These settings are in the room's own units."""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from gnc_core.settings import Settings, Vector3

_TOPIC = r"^(/[A-Za-z_][A-Za-z0-9_]*)+$"


class EmulationSettings(Settings):
    """The emulated table of `simulator:=rehearsal`."""

    enables: bool = True
    """The table calls /testbed/enable itself, as an operator would."""
    pose_rate_hz: float = Field(100.0, ge=20, le=250)
    """Poses a second."""
    latency_s: float = Field(0.05, ge=0, le=1)
    """How old a pose is when it is sent."""
    dropout: float = Field(0.05, ge=0, le=1)
    """The share of poses that are lost."""
    position_noise_m: float = Field(0.0003, ge=0, le=0.05)
    """Noise on each axis of a position, RMS."""
    angle_noise_deg: float = Field(0.05, ge=0, le=5)
    """Noise on each axis of an attitude, RMS."""
    thrust_error: float = Field(0.05, ge=0, le=0.5)
    """Each valve's thrust is wrong by up to this share."""
    tilt_rad: float = Field(1e-4, ge=0, le=0.01)
    """The floor's slope."""
    frame_rate_hz: float = Field(4.0, ge=1, le=30)
    """Rendered frames a second, if `camera.enabled`."""


class TestbedSettings(Settings):
    """A free-flyer in a room with z up. Lengths, times and forces here are not scaled."""

    __test__ = False  # Despite its name, for pytest.

    enabled: bool = False
    """Fit the mission to this testbed. `simulator:=testbed` and `rehearsal` need it."""
    planar: bool = True
    """The flyer only slides and yaws, as on an air bearing. Otherwise it has six freedoms."""
    length_scale: float = Field(50.0, ge=1, le=1000)
    """Metres in orbit for each metre in the room. The mock-up must be to this scale."""
    time_scale: float = Field(40.0, ge=1, le=100)
    """Seconds in orbit for each second in the room."""
    room_min_m: Vector3 = (-2.5, -1.5, -1.5)
    """The low corner of the space that the flyer may use. A planar flyer ignores z."""
    room_max_m: Vector3 = (2.5, 1.5, 1.5)
    """The high corner."""
    mock_up_m: Vector3 = (0.0, 0.0, 0.0)
    """The centre of the mock-up."""
    lamp_direction: Vector3 = (0.5, 0.7, 0.5)
    """From the mock-up toward the lamp, which stands in for the Sun."""
    clearance_m: float = Field(0.03, ge=0, le=1)
    """The flyer must always be able to stop this far from the mock-up's sphere and the edge."""
    mass_kg: float = Field(17.8, ge=0.1, le=1e4)
    """The flyer's mass."""
    inertia_kgm2: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.315, 0.315, 0.315)
    """Its moments of inertia about body x, y and z."""
    radius_m: float = Field(0.25, gt=0, le=5)
    """Radius of a circle, or sphere, that holds it."""
    max_force_n: float = Field(2.0, gt=0, le=1e4)
    """The force that it can give in any direction."""
    max_torque_nm: float = Field(0.15, gt=0, le=1e4)
    """The torque that it can give at the same time."""
    valves: tuple[tuple[float, float, float, float, float, float], ...] = Field((), max_length=32)
    """Each valve's position and then its force on the flyer, in body axes. With none, no duty
    cycles are sent."""
    min_duty: float = Field(0.05, ge=0, le=0.5)
    """The shortest pulse that a valve gives, as a share of the control step."""
    pose_topic: str = Field("/testbed/pose", pattern=_TOPIC)
    """Where motion capture gives the flyer's pose."""
    pose_type: Literal["PoseStamped", "Odometry"] = "PoseStamped"
    """That topic's type."""
    pose_latency_s: float = Field(0.05, ge=0, le=1)
    """The least time from a pose's measurement to its arrival."""
    image_topic: str = Field("/testbed/image", pattern=_TOPIC)
    """Where the camera gives its frames."""
    camera_info_topic: str = Field("/testbed/camera_info", pattern=_TOPIC)
    """Where it gives its calibration."""
    image_latency_s: float = Field(0.05, ge=0, le=1)
    """The least time from an exposure to its arrival."""
    pose_timeout_s: float = Field(0.2, ge=0.02, le=60)
    """After this long with no good pose, the bridge sends zeros."""
    command_timeout_s: float = Field(0.5, ge=0.05, le=60)
    """When a controller is this late, the bridge brakes."""
    patience_s: float = Field(2.0, ge=0.1, le=600)
    """A longer gap in the poses, the frames or the bridge's own clock ends the mission."""
    planner_timeout_s: float = Field(15.0, ge=0.1, le=600)
    """When a plan is this late, the bridge brakes."""
    emulation: EmulationSettings = EmulationSettings()
    """The emulated table."""

    @model_validator(mode="after")
    def _possible(self) -> "TestbedSettings":
        if not any(self.lamp_direction):
            raise ValueError("lamp_direction must not be zero")
        if np.any(self.reach_m[self.freedoms[:3]] <= 0):
            raise ValueError("mock_up_m must lie between room_min_m and room_max_m")
        return self

    @property
    def freedoms(self) -> np.ndarray:
        """Which of the three translations and three rotations are free."""
        return np.array([1, 1, 0, 0, 0, 1] if self.planar else [1] * 6, bool)

    @property
    def reach_m(self) -> np.ndarray:
        """The distance from the mock-up's centre to the nearer edge, on each axis of the room."""
        centre_m = np.array(self.mock_up_m)
        return np.minimum(centre_m - self.room_min_m, self.room_max_m - centre_m)

    @property
    def R_room_hill(self) -> np.ndarray:
        """Relative orbits are longest along-track, so Hill y lies where there is most room."""
        turned = self.reach_m[0] > self.reach_m[1]
        return np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]) if turned else np.eye(3)

    @property
    def valve_wrenches(self) -> np.ndarray:
        """The 6 x V matrix that turns duty cycles into a body force and torque."""
        r_m, force_n = np.reshape(self.valves, (-1, 2, 3)).swapaxes(0, 1)
        return np.c_[force_n, np.cross(r_m, force_n)].T * self.freedoms[:, None]

    @property
    def full_scale(self) -> np.ndarray:
        """The force and torque on each axis with every valve open that pushes along it."""
        return self.valve_wrenches.clip(min=0).sum(axis=1)
