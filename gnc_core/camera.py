"""The pinhole camera: x right, y down, z forward, pixel centres at whole numbers as in ROS."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial.transform import Rotation

from gnc_core.messages import State
from gnc_core.rotations import unit
from gnc_core.settings import Settings, Vector3

Pose = tuple[np.ndarray, np.ndarray]
"""The camera's position in the target frame, and the matrix R_target_cam."""


class CameraSettings(Settings):
    """The chaser's camera."""

    enabled: bool = True
    """Render frames. Without them, only metrics that need no picture can fly."""
    width_px: int = Field(256, ge=32, le=2048)
    """Frame width."""
    height_px: int = Field(256, ge=32, le=2048)
    """Frame height."""
    fov_deg: float | None = Field(None, ge=0.5, le=120)
    """Horizontal field of view. Default: that of `focal_length_mm`; or one that resolves your
    `limits.feature_size_m`; or else 20, or less if the longest range is long beside the target."""
    focal_length_mm: float | None = Field(None, gt=0, le=1e5)
    """The lens, in place of `fov_deg`. It needs `pixel_pitch_um`."""
    pixel_pitch_um: float | None = Field(None, gt=0, le=1e4)
    """From one pixel's centre to the next. Alone, it has the chosen lens given in millimetres."""
    position_m: Vector3 = (0.0, 0.0, 0.0)
    """Where the camera sits in the chaser's body frame."""
    mount_rpy_deg: Vector3 = (0.0, 0.0, 0.0)
    """Roll, pitch and yaw of the mount. At zero the camera looks along body x, with body z up."""
    exposure_ev: float = Field(0.0, ge=-20, le=20)
    """Exposure in stops. At 0, a white matte plate facing the Sun reads 0.9 before sRGB."""
    blur_px: float = Field(0.5, ge=0, le=50)
    """Standard deviation of the optics' Gaussian blur."""
    full_well_e: float = Field(20000.0, ge=100, le=1e9)
    """Electrons in a saturated pixel, which sets the shot noise."""
    read_noise_e: float = Field(5.0, ge=0, le=1e4)
    """Read noise, in electrons RMS."""
    min_interval_s: float = Field(10.0, gt=0, le=3600)
    """Shortest time between frames."""

    @property
    def lens_fov_deg(self) -> float | None:
        """The field of view that the focal length gives, if there is one."""
        if not (self.focal_length_mm and self.pixel_pitch_um):
            return None
        half_field = self.width_px * self.pixel_pitch_um / (2000 * self.focal_length_mm)
        return 2 * math.degrees(math.atan(half_field))

    @model_validator(mode="after")
    def _one_lens(self) -> "CameraSettings":
        fov_deg = self.lens_fov_deg
        if self.focal_length_mm and not fov_deg:
            raise ValueError("camera.focal_length_mm needs camera.pixel_pitch_um")
        if fov_deg and not 0.5 <= fov_deg <= 120:
            raise ValueError(
                f"camera.focal_length_mm and camera.pixel_pitch_um give a field of {fov_deg:.3g} "
                "degrees, which must be from 0.5 to 120; check their units"
            )
        if fov_deg and self.fov_deg and not math.isclose(fov_deg, self.fov_deg, rel_tol=1e-3):
            raise ValueError(
                f"camera.focal_length_mm gives a field of {fov_deg:.4g} degrees, and "
                f"camera.fov_deg is {self.fov_deg:.4g}; remove one"
            )
        return self


@dataclass(frozen=True)
class Pinhole:
    """Intrinsics with square pixels and the principal point at the centre of the frame."""

    width_px: int
    height_px: int
    focal_px: float

    @classmethod
    def from_fov(cls, width_px: int, height_px: int, fov_deg: float) -> "Pinhole":
        """Build from the horizontal field of view."""
        return cls(width_px, height_px, width_px / 2 / math.tan(math.radians(fov_deg) / 2))

    @property
    def centre_px(self) -> np.ndarray:
        """The principal point (u, v)."""
        return np.array([self.width_px - 1, self.height_px - 1]) / 2

    @property
    def cos_half_field(self) -> float:
        """The cosine of the cone that stays inside the frame, with room for pointing error."""
        return float(np.cos(np.arctan(0.94 * self.centre_px.min() / self.focal_px)))

    def project(self, r_cam_m: np.ndarray) -> np.ndarray:
        """Return (u, v) for camera-frame points of shape (N, 3); NaN for points behind."""
        (x_m, y_m, z_m), (u_px, v_px) = r_cam_m.T, self.centre_px
        scale = self.focal_px / np.where(z_m > 0, z_m, np.nan)
        return np.array([u_px + scale * x_m, v_px + scale * y_m]).T

    def directions(self, uv_px: np.ndarray) -> np.ndarray:
        """Return the unit vectors through pixels, in the camera's axes."""
        depth_px = np.full((*uv_px.shape[:-1], 1), self.focal_px)
        return unit(np.concatenate([uv_px - self.centre_px, depth_px], axis=-1))

    def contains(self, uv_px: np.ndarray) -> np.ndarray:
        """Return which points have all of their 3x3 pixels inside the frame."""
        (u, v), (right, bottom) = uv_px.T, 2 * self.centre_px - 1
        return (u >= 1) & (u <= right) & (v >= 1) & (v <= bottom)


def brightness(image: np.ndarray, uv_px: np.ndarray) -> np.ndarray:
    """Return the mean of R, G and B over the 3x3 pixels at each point, over 255."""
    u, v = np.rint(uv_px).astype(int).T
    offsets = np.arange(-1, 2)
    rows = np.clip(v[:, None, None] + offsets[:, None], 0, image.shape[0] - 1)
    columns = np.clip(u[:, None, None] + offsets, 0, image.shape[1] - 1)
    return image[rows, columns].mean(axis=(1, 2, 3)) / 255


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole and its place on the chaser."""

    pinhole: Pinhole
    r_cam_chaser_m: np.ndarray
    R_chaser_cam: Rotation

    @classmethod
    def from_settings(cls, settings: CameraSettings) -> "Camera":
        """Build from settings whose field of view is resolved."""
        assert settings.fov_deg is not None
        R_chaser_mount = Rotation.from_euler("xyz", settings.mount_rpy_deg, degrees=True)
        return cls(
            Pinhole.from_fov(settings.width_px, settings.height_px, settings.fov_deg),
            np.array(settings.position_m, dtype=float),
            R_chaser_mount * Rotation.from_quat([-0.5, 0.5, -0.5, 0.5]),
        )

    @property
    def boresight_chaser(self) -> np.ndarray:
        """The direction of view in the chaser's axes."""
        return self.R_chaser_cam.apply([0.0, 0.0, 1.0])

    def pose_in_target(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        """Return the camera's position in the target frame, and the matrix R_target_cam."""
        R_target_hill = Rotation.from_quat(state.q_hill_target_xyzw).inv()
        R_target_chaser = R_target_hill * Rotation.from_quat(state.q_hill_chaser_xyzw)
        r_m = R_target_hill.apply(state.r_hill_m) + R_target_chaser.apply(self.r_cam_chaser_m)
        return r_m, (R_target_chaser * self.R_chaser_cam).as_matrix()
