"""The true camera."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gnc_core.camera import Camera, CameraSettings
from gnc_core.chance import generator
from gnc_core.ephemeris import Ephemeris
from gnc_core.messages import Frame, State
from inspection_scene.model import TargetModel
from inspection_scene.render_settings import RenderSettings
from inspection_scene.sensor import develop

if TYPE_CHECKING:
    from inspection_scene.render import Renderer


class Imager:
    """Takes frames of the true target. A frame depends only on the state and the seed."""

    def __init__(
        self,
        model: TargetModel,
        settings: CameraSettings,
        render: RenderSettings,
        ephemeris: Ephemeris,
        seed: int,
    ) -> None:
        self._model, self._settings, self._render = model, settings, render
        self._ephemeris, self._seed = ephemeris, seed
        self.camera = Camera.from_settings(settings)

    @cached_property
    def renderer(self) -> "Renderer":
        """The path tracer, which a mission without frames never loads."""
        from inspection_scene.render import Renderer

        return Renderer(self._model, self.camera.pinhole, self._render)

    @property
    def variant(self) -> str | None:
        """The Mitsuba variant that frames come from."""
        return self.renderer.variant if self._settings.enabled else None

    def frame(self, state: State) -> Frame:
        """Return what the camera sees in a state."""
        if not self._settings.enabled:
            return Frame(state.t_s, np.zeros((0, 0, 3), np.uint8))
        rng = generator(self._seed, "frame", state.t_s)
        radiance = self.renderer.radiance(
            *self.camera.pose_in_target(state),
            self._ephemeris.lighting(state.t_s),
            int(rng.integers(2**31)),
        )
        return Frame(state.t_s, develop(radiance, self._settings, rng))
