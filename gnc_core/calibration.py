"""A real camera's intrinsics and distortion, as in ROS's CameraInfo."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from gnc_core.camera import Pinhole
from gnc_core.rotations import unit

COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
"""ROS's models of distortion, and how many numbers each has."""
_SAMPLES = 2000


@dataclass(frozen=True, eq=False)
class Calibration:
    """Pixel centres are at whole numbers, and axes are optical: x right, y down, z forward."""

    width_px: int
    height_px: int
    matrix: np.ndarray
    model: str = "plumb_bob"
    coefficients: tuple[float, ...] = (0.0,) * 5

    @classmethod
    def of(cls, pinhole: Pinhole) -> "Calibration":
        """Return that of an ideal camera."""
        return cls(pinhole.width_px, pinhole.height_px, _matrix(pinhole))

    @property
    def focal_px(self) -> float:
        """The mean of the two focal lengths."""
        return float(self.matrix[0, 0] + self.matrix[1, 1]) / 2

    @cached_property
    def cos_field(self) -> float:
        """The cosine of the angle up to which the model holds. Beyond, a polynomial folds back."""
        angle_rad = np.linspace(0, np.radians(89), _SAMPLES)
        u_px = self._pixels(np.c_[np.sin(angle_rad), 0 * angle_rad, np.cos(angle_rad)])[:, 0]
        return float(np.cos(angle_rad[np.argmax(np.append(np.diff(u_px) <= 0, True))]))

    def project(self, r_cam: np.ndarray) -> np.ndarray:
        """Return (u, v) for points of shape (N, 3); NaN where the model does not hold."""
        held = unit(r_cam)[:, 2:] > self.cos_field
        return np.where(held, self._pixels(np.where(held, r_cam, [0, 0, 1.0])), np.nan)

    def contains(self, uv_px: np.ndarray) -> np.ndarray:
        """Return which places are in the frame."""
        return np.all((uv_px >= 0) & (uv_px <= [self.width_px - 1, self.height_px - 1]), axis=1)

    def sources_px(self, pinhole: Pinhole, R_cam_view: np.ndarray) -> np.ndarray:
        """Return, for each pixel of a turned ideal camera, its (u, v) here. It may be outside."""
        lens = cv2.fisheye if self.model == "equidistant" else cv2
        size, ideal = (pinhole.width_px, pinhole.height_px), _matrix(pinhole)
        known = self.matrix, np.array(self.coefficients), R_cam_view.T, ideal, size, cv2.CV_32FC1
        uv_px = np.stack(lens.initUndistortRectifyMap(*known), axis=-1)
        x, y = ((np.arange(n, dtype=np.float32) - (n - 1) / 2) / pinhole.focal_px for n in size)
        (a, b, c), y = R_cam_view[2].tolist(), y[:, None]
        uv_px[a * x + b * y + c <= self.cos_field * np.sqrt(1 + x**2 + y**2)] = -1e6
        return uv_px

    def _pixels(self, r_cam: np.ndarray) -> np.ndarray:
        lens, none = cv2.fisheye if self.model == "equidistant" else cv2, np.zeros(3)
        if not len(r_cam):
            return np.zeros((0, 2))
        points = np.ascontiguousarray(r_cam[:, None], float)
        return lens.projectPoints(points, none, none, self.matrix, np.array(self.coefficients))[0][
            :, 0
        ]


def _matrix(pinhole: Pinhole) -> np.ndarray:
    (u_px, v_px), focal_px = pinhole.centre_px, pinhole.focal_px
    return np.array([[focal_px, 0, u_px], [0, focal_px, v_px], [0, 0, 1]])
