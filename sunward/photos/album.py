"""Pictures with their poses and their camera, wherever they came from."""

from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO

import cv2
import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, model_validator

from gnc_core.calibration import COEFFICIENTS, Calibration
from gnc_core.errors import InputError

MAX_PICTURES, MAX_PIXELS = 10_000, 30_000_000
_FORMATS = ("JPEG", "PNG", "TIFF")
_UNIT = 0.01
"""A quaternion's length may be this far from one, as from rounding."""
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


@dataclass(frozen=True, eq=False)
class Shot:
    """One picture. What is wrong with it is raised as `InputError` only when it is asked for."""

    name: str
    codes: Callable[[], np.ndarray]
    """Returns `Photo.codes`."""
    pose: Callable[[], np.ndarray]
    """Returns a row of poses.csv from x to qw, and then the Sun or zeros."""


@dataclass(frozen=True, eq=False)
class Album:
    """Poses are in the model file's axes and units."""

    calibration: Calibration
    shots: list[Shot]
    unlisted: tuple[str, ...] = ()
    """Pictures that lie beside the rest, and have no pose."""


class Lens(BaseModel, allow_inf_nan=False):
    """A calibration as a file or a message gives it."""

    image_width: int = Field(ge=32)
    image_height: int = Field(ge=32)
    camera_matrix: list[float] = Field(min_length=9, max_length=9)
    distortion_model: str = "plumb_bob"
    distortion_coefficients: list[float] = []

    @model_validator(mode="after")
    def _possible(self) -> "Lens":
        fx, skew, cx, zero, fy, cy, *last = self.camera_matrix
        count, given = COEFFICIENTS.get(self.distortion_model), self.distortion_coefficients
        if self.image_width * self.image_height > MAX_PIXELS:
            raise ValueError(f"pictures may have {MAX_PIXELS:,} pixels; shrink them")
        if min(fx, fy) <= 0 or max(abs(skew), abs(zero)) > 1e-3 * fx or last != [0, 0, 1]:
            raise ValueError("camera_matrix must be fx, 0, cx, 0, fy, cy, 0, 0, 1; calibrate it")
        if not (0 < cx < self.image_width and 0 < cy < self.image_height):
            raise ValueError("camera_matrix has its centre off the picture; give it in pixels")
        if any(given) and not count:
            raise ValueError(f"distortion_model must be one of {', '.join(COEFFICIENTS)}")
        if any(given[count:]):
            raise ValueError(f"{self.distortion_model} has {count} distortion_coefficients")
        return self

    @property
    def calibration(self) -> Calibration:
        """It, with any coefficients that were left out as zero."""
        model = self.distortion_model if self.distortion_model in COEFFICIENTS else "plumb_bob"
        coefficients = (*self.distortion_coefficients, *[0.0] * 8)[: COEFFICIENTS[model]]
        matrix = np.reshape(self.camera_matrix, (3, 3))
        return Calibration(self.image_width, self.image_height, matrix, model, coefficients)


def unit_quaternion(q_xyzw: np.ndarray) -> np.ndarray:
    """Return a quaternion whose length is one, or refuse it."""
    if not abs((length := np.linalg.norm(q_xyzw)) - 1) <= _UNIT:
        raise InputError(f"its quaternion has the length {length:.4g}, and must have 1")
    return q_xyzw / length


def check_size(width_px: int, height_px: int, calibration: Calibration) -> None:
    """Refuse a picture that is not the camera's."""
    size = calibration.width_px, calibration.height_px
    if (width_px, height_px) != size:
        turned = ", so it has been turned" * ((height_px, width_px) == size)
        raise InputError(
            f"it is {width_px}x{height_px}, and the calibration is for {size[0]}x{size[1]}{turned}"
        )


def as_codes(pixels: np.ndarray, bgr: bool) -> np.ndarray:
    """Return pixels in RGB, or with no third axis if they are grey."""
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"it holds {pixels.dtype} numbers, and must have 8 or 16 bits")
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] < 3 or not np.any(pixels[::4, ::4, :2] != pixels[::4, ::4, 1:3]):
        return np.ascontiguousarray(pixels[..., 0])
    return np.ascontiguousarray(pixels[..., 2::-1] if bgr else pixels[..., :3])


def decoded(content: bytes, calibration: Calibration) -> np.ndarray:
    """Return the codes in a JPEG, PNG or TIFF, as the sensor had them: EXIF turns nothing."""
    try:
        with Image.open(BytesIO(content), formats=_FORMATS) as header:
            size, turned = header.size, header.format == "TIFF" and header.getexif().get(274, 1) > 1
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError("it is no JPEG, PNG or TIFF that can be read") from error
    if turned:
        raise InputError("it is a TIFF with an orientation tag; save it as the sensor had it")
    check_size(*size, calibration)
    if (pixels := cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise InputError("its file is damaged or cut short")
    return as_codes(pixels, bgr=True)
