"""The true camera."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.camera import Camera, CameraSettings
from gnc_core.chance import generator
from gnc_core.lighting import Lighting
from gnc_core.messages import Frame, State
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.rotations import cross, unit
from inspection_scene.model import TargetModel
from inspection_scene.render.sensor import develop
from inspection_scene.render.settings import RenderSettings

if TYPE_CHECKING:
    from inspection_scene.render.renderer import Renderer


class Imager:
    """Takes frames of the true target. A frame depends only on the state and the seed."""

    def __init__(
        self,
        model: TargetModel,
        settings: CameraSettings,
        render: RenderSettings,
        ephemeris: Ephemeris,
        seed: int,
        pointing_error_px: float = 0.0,
        sun_error_deg: float = 0.0,
        blackout_s: float | None = None,
    ) -> None:
        self._model, self.settings, self._render = model, settings, render
        self._ephemeris, self._seed = ephemeris, seed
        self.camera = Camera.from_settings(settings)
        self._pointing_error_rad = pointing_error_px / self.camera.pinhole.focal_px
        self._sun_error_rad = np.radians(sun_error_deg)
        self._blackout_s = np.inf if blackout_s is None else blackout_s
        self._latest: tuple[State, np.ndarray] | None = None

    @cached_property
    def renderer(self) -> "Renderer":
        """The path tracer, which a mission without frames never loads."""
        from inspection_scene.render.renderer import Renderer

        return Renderer(self._model, self.camera.pinhole, self._render)

    @property
    def variant(self) -> str | None:
        """The Mitsuba variant that frames come from, or else the other engine."""
        if not self.settings.enabled:
            return None
        return self.renderer.variant if self._render.engine == "mitsuba" else self._render.engine

    def through(self, engine: Callable[[TargetModel, CameraSettings], Any]) -> "Imager":
        """Return the same camera, with its light from anything that has `Renderer.radiance`."""
        other = copy(self)
        other.renderer, other._latest = engine(self._model, self.settings), None
        return other

    def frame(self, state: State) -> Frame:
        """Return what the camera sees in a state."""
        if not self.settings.enabled:
            return Frame(state.t_s, np.zeros((0, 0, 3), np.uint8))
        rng = generator(self._seed, "frame", state.t_s)
        rng.integers(2**31)  # The path tracer's draw.
        return Frame(state.t_s, develop(self.radiance(state), self.settings, rng))

    def radiance(self, state: State) -> np.ndarray:
        """Return the light of the frame in a state. The latest is kept, as the judge asks again."""
        if self._latest is None or self._latest[0] is not state:
            seed = int(generator(self._seed, "frame", state.t_s).integers(2**31))
            pose, light = self.pose(state), self._lighting(state.t_s)
            self._latest = state, self.renderer.radiance(*pose, light, seed)
        return self._latest[1] if state.t_s < self._blackout_s else np.zeros_like(self._latest[1])

    def pose(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        """Return `Camera.pose_in_target`, with this frame's pointing error."""
        r_m, R_target_cam = self.camera.pose_in_target(state)
        rng = generator(self._seed, "pointing", state.t_s)
        return r_m, mispointed(R_target_cam, self._pointing_error_rad, rng)

    def _lighting(self, t_s: float) -> Lighting:
        rng = generator(self._seed, "sun")
        return with_sun_off(self._ephemeris.lighting(t_s), self._sun_error_rad, rng)


def mispointed(R_target_cam: np.ndarray, error_rad: float, rng: np.random.Generator) -> np.ndarray:
    """Return the camera's axes, with the boresight off to a random side."""
    angle = rng.uniform(0, 2 * np.pi)
    tilt_rad = error_rad * np.array([np.cos(angle), np.sin(angle), 0])
    return R_target_cam @ Rotation.from_rotvec(tilt_rad).as_matrix()


def with_sun_off(lighting: Lighting, error_rad: float, rng: np.random.Generator) -> Lighting:
    """Return the lighting, with the Sun off to a random side."""
    axis = unit(cross(lighting.sun_target, rng.normal(size=3)))
    tilt = Rotation.from_rotvec(error_rad * axis).as_matrix()
    return replace(lighting, sun_target=tilt @ lighting.sun_target)
