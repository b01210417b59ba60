"""An ideal camera at the place of a real one, turned to the target, at any scale."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from gnc_core.calibration import Calibration
from gnc_core.camera import Pinhole, Pose
from gnc_core.rotations import look_along, unit

_BLOCK_PX, _MOST_TANGENT = 16, 1.5


@dataclass(frozen=True, eq=False)
class Canvas:
    """Its pixels have no distortion, so the model can be rendered straight onto them."""

    pinhole: Pinhole
    R_cam_view: np.ndarray

    def pose(self, camera: Pose) -> Pose:
        """Return its pose, given the real camera's."""
        return camera[0], camera[1] @ self.R_cam_view

    def camera(self, pose: Pose) -> Pose:
        """Undo `pose`."""
        return pose[0], pose[1] @ self.R_cam_view.T


@dataclass(frozen=True, eq=False)
class Outline:
    """The box around what a picture shows of the target, as tangents about its middle."""

    R_cam_view: np.ndarray
    half: np.ndarray
    range_m: float
    """The median over what it shows."""

    @classmethod
    def of(
        cls, points_m: np.ndarray, calibration: Calibration, pose: Pose, least: int
    ) -> "Outline | None":
        """Return that of some points on the target, unless too few are in the frame."""
        r_cam_m = (points_m - pose[0]) @ pose[1]
        r_cam_m = r_cam_m[r_cam_m[:, 2] > 0]
        r_cam_m = r_cam_m[calibration.contains(calibration.project(r_cam_m))]
        if len(r_cam_m) < least:
            return None
        middle = unit(r_cam_m).mean(axis=0)
        for _ in range(2):
            R_cam_view = look_along(unit(middle))
            r_view_m = r_cam_m @ R_cam_view
            tangents = r_view_m[:, :2] / r_view_m[:, 2:].clip(1e-9)
            tangents = tangents.clip(-_MOST_TANGENT, _MOST_TANGENT)
            middle = R_cam_view @ np.append((tangents.min(axis=0) + tangents.max(axis=0)) / 2, 1)
        range_m = float(np.median(np.linalg.norm(r_cam_m, axis=1)))
        return cls(R_cam_view, abs(tangents).max(axis=0), range_m)

    @property
    def span(self) -> float:
        """The side of a square of the same size."""
        return float(2 * np.sqrt(self.half.prod()) + 1e-9)

    def tiles(self, focal_px: float, side_px: int, margin_px: float) -> Iterator[Canvas]:
        """Yield canvases of at most about a side, which hold it between them."""
        counts = np.ceil(2 * focal_px * self.half / side_px + 1e-9).astype(int)
        half = self.half / counts
        for place in np.ndindex(*counts):
            middle = unit(np.append((2 * np.array(place) + 1) * half - self.half, 1))
            tile = Outline(self.R_cam_view @ look_along(middle), half, self.range_m)
            yield tile.canvas(focal_px, margin_px)

    def overview(self, span_px: float, calibration: Calibration) -> Canvas:
        """Return a canvas on which it has some span, or the picture's own if that is less."""
        return self.canvas(min(span_px / self.span, calibration.focal_px), 2)

    def canvas(self, focal_px: float, margin_px: float) -> Canvas:
        """Return a canvas that holds it."""
        blocks = np.ceil(2 * (focal_px * self.half + margin_px) / _BLOCK_PX).astype(int)
        width, height = (_BLOCK_PX * blocks).tolist()
        return Canvas(Pinhole(width, height, focal_px), self.R_cam_view)


class Photograph:
    """A float32 picture of shape (H, W) or (H, W, 3), which can be drawn on any canvas."""

    def __init__(self, image: np.ndarray, calibration: Calibration) -> None:
        self.image, self.calibration, self._sizes = image, calibration, [image]

    def on(self, canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
        """Return the picture as the canvas sees it, and which of those pixels it covers."""
        calibration = self.calibration
        whole = np.array([calibration.width_px, calibration.height_px])
        size = np.ceil(whole * min(canvas.pinhole.focal_px / calibration.focal_px, 1) - 1e-6)
        image = self._shrunk(*size.astype(int).tolist())
        uv_px = calibration.sources_px(canvas.pinhole, canvas.R_cam_view)
        u, v = (((uv_px[..., k] + 0.5) * float(size[k] / whole[k]) - 0.5) for k in (0, 1))
        covered = (u >= -0.5) & (u <= size[0] - 0.5) & (v >= -0.5) & (v <= size[1] - 0.5)
        return cv2.remap(image, u, v, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), covered

    def _shrunk(self, width: int, height: int) -> np.ndarray:
        """Start from the least of the copies so far that is this size, or twice as large."""
        fit = (a for a in self._sizes if a.shape[1] == width or a.shape[1] >= 2 * width)
        image = min(fit, key=len, default=self.image)
        if image.shape[:2] != (height, width):
            image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
            self._sizes.append(image)
        return image
