"""What the camera should see in small windows of a frame, rendered from the flight model."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from gnc_core.camera import Pinhole
from gnc_core.lighting import Lighting
from gnc_core.rotations import cross, unit
from inspection_scene.model import TargetModel
from inspection_scene.rays import tangent_frames
from inspection_scene.render_settings import RenderSettings

if TYPE_CHECKING:
    from inspection_scene.render import Renderer

OVERSAMPLING = 1.25
_TILE_PX = 48
_TILE_SPAN_PX = (_TILE_PX - 2) / OVERSAMPLING
_SUN_STEPS = 1.2 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


def directions(pinhole: Pinhole, uv_px: np.ndarray) -> np.ndarray:
    """Return the unit vectors through pixels, in the camera's axes."""
    depth_px = np.full((*uv_px.shape[:-1], 1), pinhole.focal_px)
    return unit(np.concatenate([uv_px - pinhole.centre_px, depth_px], axis=-1))


@dataclass(frozen=True, eq=False)
class Expected:
    """One window under each of four Suns, as a square of tiles with a camera each."""

    pinhole: Pinhole
    corner_px: np.ndarray
    R_cam_tile: np.ndarray
    """Shape (T, T, 3, 3)."""
    radiance: np.ndarray
    """Shape (T, T, rows, columns, Suns, 3)."""

    def at(self, uv_px: np.ndarray) -> np.ndarray:
        """Return the radiance at points of the frame, of shape (H, W, 2), as (H, W, Suns, 3)."""
        tile = ((uv_px - self.corner_px) // _TILE_SPAN_PX).astype(int)
        i, j = np.moveaxis(tile.clip(0, len(self.radiance) - 1), -1, 0)
        ray = np.einsum("hwk,hwkl->hwl", directions(self.pinhole, uv_px), self.R_cam_tile[i, j])
        xy = OVERSAMPLING * self.pinhole.focal_px * ray[..., :2] / ray[..., 2:] + (_TILE_PX - 1) / 2
        whole, part = np.divmod(np.moveaxis(xy, -1, 0).clip(0, _TILE_PX - 1.001), 1)
        (x, y), (across, down) = whole.astype(int), part[..., None, None].astype(np.float32)
        above, below = (
            self.radiance[i, j, row, x] * (1 - across) + self.radiance[i, j, row, x + 1] * across
            for row in (y, y + 1)
        )
        return above + down * (below - above)


class Predictor:
    """Renders each window four times, with the Sun moved by its error and with fresh noise.

    The mean is the prediction. The spread is large just where it cannot be trusted: at the edges
    of shadows, in glints, and on detail finer than a pixel.
    """

    def __init__(
        self, model: TargetModel, pinhole: Pinhole, render: RenderSettings, sun_error_deg: float
    ) -> None:
        self._model, self._pinhole, self._render = model, pinhole, render
        self._sun_steps_rad = np.radians(sun_error_deg) * _SUN_STEPS

    @cached_property
    def _renderer(self) -> "Renderer":
        from inspection_scene.render import Renderer

        tile = Pinhole(_TILE_PX, _TILE_PX, OVERSAMPLING * self._pinhole.focal_px)
        return Renderer(self._model, tile, self._render.model_copy(update={"samples": 1}))

    def render(
        self,
        pose: tuple[np.ndarray, np.ndarray],
        lighting: Lighting,
        centre_px: np.ndarray,
        half_px: float,
        seed: int,
    ) -> Expected:
        """Return a square window of the frame that is taken from a pose in the target frame."""
        r_cam_m, R_target_cam = pose
        tiles = int(np.ceil(2 * half_px / _TILE_SPAN_PX))
        corner_px = centre_px - tiles * _TILE_SPAN_PX / 2
        sun = lighting.sun_target
        suns = unit(sun + self._sun_steps_rad @ tangent_frames(sun[None])[0, :2])
        R_cam_tile = np.empty((tiles, tiles, 3, 3))
        radiance = np.empty((tiles, tiles, _TILE_PX, _TILE_PX, len(suns), 3), np.float32)
        for i, j in product(range(tiles), repeat=2):
            z = directions(self._pinhole, corner_px + _TILE_SPAN_PX * np.array([i + 0.5, j + 0.5]))
            x = unit(cross(np.array([0.0, 1.0, 0.0]), z))
            R_cam_tile[i, j] = np.column_stack([x, cross(z, x), z])
            for k, moved in enumerate(suns):
                light = replace(lighting, sun_target=moved)
                radiance[i, j, :, :, k] = self._renderer.radiance(
                    r_cam_m, R_target_cam @ R_cam_tile[i, j], light, seed + k
                )
        return Expected(self._pinhole, corner_px, R_cam_tile, radiance)
