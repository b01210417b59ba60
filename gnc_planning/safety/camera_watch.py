"""Noticing a camera that has gone black."""

import numpy as np

from gnc_core.camera import CameraSettings
from gnc_core.views import Views
from inspection_scene.render.sensor import linear_from_srgb

_BLACK_FRAMES = 3
_DIMMEST = 0.02
"""What a solar cell reads at an exposure of 0, with the Sun 60 degrees from its normal."""


class CameraWatch:
    """Counts frames in a row that hold only noise, though a POI in them is in full sunlight."""

    def __init__(self, camera: CameraSettings) -> None:
        self._noise = 6 * camera.read_noise_e / camera.full_well_e + 1 / 3000  # And one 8-bit step.
        self._can_tell = camera.enabled and _DIMMEST * 2**camera.exposure_ev > self._noise
        self._black = 0

    @property
    def failed(self) -> bool:
        """Whether the camera has failed."""
        return self._black >= _BLACK_FRAMES

    def see(self, image: np.ndarray, views: Views) -> None:
        """Take in a frame, and the POIs that are in it."""
        if not self._can_tell:
            return
        if linear_from_srgb(image.max(initial=0)) > self._noise:
            self._black = 0
        elif (views.unshadowed & (views.sun_fraction > 0.99) & (views.cos_sun > 0.5)).any():
            self._black += 1
