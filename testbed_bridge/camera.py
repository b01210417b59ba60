"""From a real camera's frames to those of the mission's ideal pinhole."""

from collections import deque
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates

from gnc_core.camera import Camera
from gnc_core.errors import InputError
from gnc_core.messages import State

_CHANNELS = {"rgb8": [0, 1, 2], "bgr8": [2, 1, 0], "mono8": [0, 0, 0]}
_COEFFICIENTS = {"": 0, "plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
_KEPT_FRAMES = 32


def rgb_pixels(image: Any) -> np.ndarray:
    """Return an Image, whose rows may be padded, as uint8 RGB of shape (H, W, 3)."""
    if image.encoding not in _CHANNELS:
        raise InputError(
            f"The camera's frames are {image.encoding!r}. Publish one of: {', '.join(_CHANNELS)}."
        )
    order, data = _CHANNELS[image.encoding], np.frombuffer(image.data, np.uint8)
    row_bytes = (max(order) + 1) * image.width
    if not 0 < row_bytes <= image.step or not 0 < data.size == image.height * image.step:
        raise InputError("A frame's data does not match its height, width and step.")
    rows = data.reshape(image.height, image.step)[:, :row_bytes]
    return rows.reshape(image.height, image.width, -1)[..., order]


def lens_pixels(info: Any, r_cam_m: np.ndarray) -> np.ndarray:
    """Return (u, v) in the published frame for points of shape (N, 3), by a CameraInfo."""
    model, k = info.distortion_model, np.reshape(info.k, (3, 3))
    count = _COEFFICIENTS.get(model, -1)
    if count < 0 or np.any(info.d[count:]):
        raise InputError(
            f"The camera's distortion model is {model!r}, with {len(info.d)} coefficients. "
            "Calibrate it as plumb_bob, rational_polynomial or equidistant."
        )
    d = np.r_[info.d, np.zeros(8)]
    if not (k[0, 0] > 0 and k[1, 1] > 0 and np.isfinite(np.r_[k.ravel(), d]).all()):
        raise InputError("The camera's CameraInfo has no focal length. Calibrate the camera.")
    x, y = (r_cam_m[:, :2] / r_cam_m[:, 2:]).T
    r2 = x**2 + y**2
    if model == "equidistant":
        radius = np.sqrt(r2) + 1e-12
        theta = np.arctan(radius)
        xy = np.array([x, y]) * theta * np.polyval([*d[3::-1], 1], theta**2) / radius
    else:
        k1, k2, p1, p2, k3, k4, k5, k6 = d[:8]
        radial = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
        xy = np.array(
            [
                x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x**2),
                y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y**2),
            ]
        )
    sensor_px = xy.T @ k[:2, :2].T + k[:2, 2] - (info.roi.x_offset, info.roi.y_offset)
    return (sensor_px + 0.5) / _binning(info) - 0.5


def _binning(info: Any) -> np.ndarray:
    return np.maximum([info.binning_x, info.binning_y], 1)


class RealCamera:
    """Keeps the last frames, and resamples the nearest one when the mission wants a picture."""

    def __init__(self, camera: Camera) -> None:
        self._camera, pinhole = camera, camera.pinhole
        self._shape = pinhole.height_px, pinhole.width_px
        uv_px = np.indices(self._shape)[::-1].reshape(2, -1).T
        self._rays = np.c_[(uv_px - pinhole.centre_px) / pinhole.focal_px, np.ones(len(uv_px))]
        self._frames: deque[tuple[float, State, Any]] = deque(maxlen=_KEPT_FRAMES)
        self.info: Any = None
        """The last CameraInfo."""

    @property
    def newest_s(self) -> float:
        """When the last frame was exposed."""
        return self._frames[-1][0] if self._frames else -np.inf

    def add(self, exposed_s: float, state: State, image: Any) -> None:
        """Take in an Image, with the state in which it was exposed."""
        self._frames.append((exposed_s, state, image))

    def check(self) -> None:
        """Refuse a camera, by its last frame, that cannot give the mission's pictures."""
        size_px = np.array(self._pixels(self._frames[-1][2]).shape[1::-1])
        uv_px = lens_pixels(self.info, self._rays)
        if np.any(uv_px < -1) or np.any(uv_px > size_px):
            raise InputError(
                "The real camera does not see all of the mission's field of view. Lower "
                "'camera.fov_deg', or give 'camera.width_px' and 'camera.height_px' its shape."
            )

    def picture(self, wanted_s: float, state: State) -> np.ndarray:
        """Return the picture in a state. The motion since the exposure is taken out, exactly for
        what is as far away as the target's centre."""
        frames = list(self._frames)  # Another thread may be adding to them.
        _, exposed, image = min(frames, key=lambda frame: abs(frame[0] - wanted_s))
        r_m, R_target_cam = self._camera.pose_in_target(state)
        r_exposed_m, R_target_exposed = self._camera.pose_in_target(exposed)
        points_m = r_m - r_exposed_m + np.linalg.norm(r_m) * self._rays @ R_target_cam.T
        uv_px = lens_pixels(self.info, points_m @ R_target_exposed)
        # Average a finer camera's pixels first, or its detail would alias.
        focal_px = self.info.k[0] / _binning(self.info)[0]
        shrink = max(1, int(focal_px / self._camera.pinhole.focal_px))
        pixels = np.asarray(Image.fromarray(self._pixels(image)).reduce(shrink))
        vu_px = ((uv_px + 0.5) / shrink - 0.5).T[::-1]
        planes = [map_coordinates(pixels[..., c], vu_px, order=1) for c in range(3)]
        return np.stack(planes, axis=1).reshape(*self._shape, 3)

    def _pixels(self, image: Any) -> np.ndarray:
        info = self.info
        window_px = info.roi.width or info.width, info.roi.height or info.height
        width, height = (window_px // _binning(info)).tolist()
        if (image.width, image.height) != (width, height):
            raise InputError(
                f"The camera's frames are {image.width}x{image.height}, but its CameraInfo is for "
                f"{width}x{height}. Calibrate it at the size that it publishes."
            )
        return rgb_pixels(image)
