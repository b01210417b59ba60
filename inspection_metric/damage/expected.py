"""What the camera should see, rendered from the flight model."""

from dataclasses import dataclass, replace

import numpy as np

from gnc_core.camera import Pose
from gnc_core.lighting import Lighting
from inspection_scene.render.compose import compose
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.view import Layers

_AMBIENT = 0.05
"""In a sketch, this much of the surface's colour stands in for bounced light."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """A frame's radiance, as planes of shape (3, H, W), and what the tracer found."""

    target: np.ndarray
    backdrop: np.ndarray
    """Whole, as if there were no target."""
    layers: Layers
    paths: np.ndarray
    """How many each pixel's bounced light rests on."""

    def __getitem__(self, rows: slice) -> "Prediction":
        return Prediction(
            self.target[:, rows], self.backdrop[:, rows], self.layers[rows], self.paths[rows]
        )

    @property
    def grey(self) -> np.ndarray:
        """The green of the whole frame."""
        return self.target[1] + self.backdrop[1] * (1 - self.layers.cover)


class Predictor(Renderer):
    """Renders whole frames."""

    def sketch(self, pose: Pose, lighting: Lighting, seed: int) -> np.ndarray:
        """Return a quick grey frame, with one ray for each pixel and no bounce."""
        view = replace(self.view(*pose, lighting, seed), samples=1, bounced_samples=0)
        layers, sky = self._tracer.trace(view), self._sky.backdrop(*pose, lighting)[..., 1]
        ambient = _AMBIENT * lighting.sun_fraction * layers.color[1]
        return layers.sunlight[1] + ambient + sky * (1 - layers.cover)

    def predict(
        self, pose: Pose, lighting: Lighting, sun_error_rad: float, seed: int
    ) -> Prediction:
        """Return a frame that is lit from a ring around the Sun.

        A pixel's samples then differ just where it cannot be trusted: at the edges of shadows, in
        glints, and on detail that is finer than itself.
        """
        view = replace(self.view(*pose, lighting, seed), sun_spread_rad=max(sun_error_rad, 1e-6))
        layers, backdrop = self._tracer.trace(view), self._sky.backdrop(*pose, lighting)
        target = np.zeros_like(backdrop)
        paths = compose(target, layers, view.bounced_samples, view.pinhole.focal_px)
        target, backdrop = (a.transpose(2, 0, 1).copy() for a in (target, backdrop))
        return Prediction(target, backdrop, layers, paths)
