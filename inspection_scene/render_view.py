"""What changes from one frame to the next."""

from dataclasses import dataclass

import numpy as np

from inspection_scene.sky import Earthshine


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
