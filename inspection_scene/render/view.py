"""What a tracer is given for one frame, and what it gives back."""

from dataclasses import dataclass

import numpy as np

from inspection_scene.render.sky import Earthshine


@dataclass(frozen=True, eq=False)
class View:
    """The camera and lights in the target frame, with the bounding radius as the unit of length."""

    r_cam: np.ndarray
    R_target_cam: np.ndarray
    sun_target: np.ndarray
    sun_irradiance: float
    earthshine: Earthshine
    seed: int
    """Fits in 32 bits."""


@dataclass(frozen=True, eq=False)
class Layers:
    """What a tracer finds: float32 planes of shape (3, H, W) or (H, W).

    Each is a mean over the pixel, in which rays that miss the target count as zero.
    """

    sunlight: np.ndarray
    """Radiance from sunlight that is reflected once. It has no noise but that of edges."""
    bounced: np.ndarray
    """Radiance from earthshine and inter-reflection. It is noisy."""
    color: np.ndarray
    normal: np.ndarray
    distance: np.ndarray
    cover: np.ndarray
