"""A user's picture, and the light that its numbers stand for."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from gnc_core.calibration import Calibration
from inspection_metric.registration.canvas import Photograph
from inspection_metric.registration.registrar import Fix
from inspection_scene.render.sensor import srgb_decoded

TONES = ("srgb", "1.0", "1.4", "1.8", "2.2", "2.6")
"""The curves from a pixel's number to its light: sRGB's, or a power."""
GREY = np.array([0.2126, 0.7152, 0.0722], np.float32)
CLIPPED = 0.95
"""A pixel this near white may have been clipped before noise and compression moved it."""
_BLACK_SHARE, _BLACK_SIDE_PX, _MOST_BLACK = 0.01, 128, 0.16
_LEAST_WHITE, _PLATEAU = 0.8, 5e-4


def toned(share: np.ndarray, tone: str) -> np.ndarray:
    """Return the light of pixels whose numbers are some share of white."""
    return srgb_decoded(share) if tone == "srgb" else share ** float(tone)


def light_of(share: np.ndarray, tone: str, black: float) -> np.ndarray:
    """Return that light above a black level, on a scale on which 1 is clipped."""
    least, most = toned(np.array([black, CLIPPED]), tone).tolist()
    return ((toned(share, tone) - least) / (most - least)).clip(0, 1)


@dataclass(frozen=True, eq=False)
class Photo:
    """A picture, with roughly where it was taken from, and perhaps where the Sun was."""

    codes: np.ndarray
    """uint8 or uint16, of shape (H, W) or, in RGB, (H, W, 3)."""
    calibration: Calibration
    rough: Fix
    sun_target: np.ndarray | None

    @cached_property
    def white(self) -> int:
        """The greatest number. A 16-bit file may hold fewer bits, and a sensor may clip lower."""
        greatest = int(self.codes.max())
        full = 2 ** max(greatest.bit_length(), 8) - 1
        plateau = greatest > _LEAST_WHITE * full and np.mean(self.codes == greatest) > _PLATEAU
        return greatest if plateau else full

    @cached_property
    def black(self) -> float:
        """The share of white that its darkest places have, unless they are too bright for black."""
        small = cv2.resize(self.codes, (_BLACK_SIDE_PX,) * 2, interpolation=cv2.INTER_AREA)
        darkest = float(np.quantile(small, _BLACK_SHARE)) / self.white
        return darkest if darkest < _MOST_BLACK else 0.0

    @property
    def usual_tone(self) -> str:
        """The curve that such a file is likely to have."""
        return "srgb" if self.codes.dtype == np.uint8 else "1.0"

    @cached_property
    def grey(self) -> Photograph:
        """Its light by that curve, in one channel."""
        return self._through(toned(np.linspace(0, 1, self.white + 1), self.usual_tone), 1)

    def shares(self, channels: int) -> Photograph:
        """Return its numbers as shares of white, in one channel or three."""
        return self._through(np.linspace(0, 1, self.white + 1), channels)

    def light(self, tone: str, channels: int) -> Photograph:
        """Return its light, in which 1 is clipped."""
        table = light_of(np.linspace(0, 1, self.white + 1), tone, self.black)
        return self._through(table, channels)

    def _through(self, table: np.ndarray, channels: int) -> Photograph:
        image = table.astype(np.float32).take(self.codes)
        return Photograph(
            image @ GREY if image.ndim == 3 and channels == 1 else image, self.calibration
        )
