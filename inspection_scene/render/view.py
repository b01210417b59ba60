"""What a tracer is given for one frame, and what it gives back."""

from dataclasses import dataclass

import numpy as np

from gnc_core.camera import Pinhole
from inspection_scene.rays import tangent_frames
from inspection_scene.render.sky import Earthshine


@dataclass(frozen=True, eq=False)
class View:
    """The camera and lights in the target frame, with the bounding radius as the unit of length."""

    pinhole: Pinhole
    r_cam: np.ndarray
    R_target_cam: np.ndarray
    sun_target: np.ndarray
    sun_irradiance: float
    earthshine: Earthshine
    seed: int
    """Fits in 32 bits."""
    samples: int
    bounced_samples: int
    """How many of a pixel's samples gather earthshine and inter-reflection. It may be none."""
    sun_spread_rad: float = 0.0
    """A pixel's samples are lit from a ring of this radius around the Sun."""

    @property
    def sun_spread(self) -> np.ndarray:
        """Two radii of that ring, at a right angle, as rows."""
        return self.sun_spread_rad * tangent_frames(self.sun_target[None])[0, :2]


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
    sunlight_squared: np.ndarray
    """Of the mean of R, G and B. With the mean, it gives the spread among a pixel's samples."""
    material: np.ndarray
    """One more than the material's id at one of the samples, or zero. It is not a mean."""

    def __getitem__(self, rows: slice) -> "Layers":
        return Layers(*(planes[..., rows, :] for planes in vars(self).values()))
