"""What the camera should see in small windows of a frame, rendered from the flight model.

The tiles are resampled here, because with `scipy.ndimage` a prediction takes 1.4 times as long.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from gnc_core.camera import Pinhole
from gnc_core.compiled import compiled
from gnc_core.lighting import Lighting
from gnc_core.rotations import cross, unit
from inspection_scene.model import TargetModel
from inspection_scene.rays import tangent_frames
from inspection_scene.render.compose import compose
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.settings import RenderSettings

_OVERSAMPLING = 1.25
_TILE_PX = 36
_TILE_SPAN_PX = (_TILE_PX - 2) / _OVERSAMPLING
_SUN_STEPS = np.array([[1, 0], [-0.5, 0.75**0.5], [-0.5, -(0.75**0.5)]])


class Predictor(Renderer):
    """Renders a window three times, with the Sun moved by its error and with fresh noise.

    The mean is the prediction. The spread is large just where it cannot be trusted: at the edges
    of shadows, in glints, and on detail finer than a pixel. A window is covered with small tiles,
    each from a camera that is turned to face it.
    """

    def __init__(
        self, model: TargetModel, pinhole: Pinhole, render: RenderSettings, sun_error_deg: float
    ) -> None:
        tile = Pinhole(_TILE_PX, _TILE_PX, _OVERSAMPLING * pinhole.focal_px)
        super().__init__(model, tile, render.model_copy(update={"samples": 4}))
        self._frame, self._sun_steps_rad = pinhole, np.radians(sun_error_deg) * _SUN_STEPS

    def window(
        self, pose: tuple[np.ndarray, np.ndarray], lighting: Lighting, uv_px: np.ndarray, seed: int
    ) -> np.ndarray:
        """Return the radiance at a square of points (N, N, 2) in the frame taken from a pose.

        The shape is (N, N, 4, 3): under each Sun, and then the part of it that is bounced light.
        """
        r_cam_m, R_target_cam = pose
        rays = self._frame.directions(uv_px)
        tiles = int(np.ptp(uv_px[..., 0]) / _TILE_SPAN_PX) + 1
        cuts = np.linspace(0, len(uv_px), tiles + 1).astype(int)
        radiance = np.empty((*uv_px.shape[:2], len(_SUN_STEPS) + 1, 3), np.float32)
        for block in product(map(slice, cuts[:-1], cuts[1:]), repeat=2):
            z = unit(rays[block][0, 0] + rays[block][-1, -1])
            x = unit(cross(np.array([0.0, 1.0, 0.0]), z))
            R_cam_tile = np.column_stack([x, cross(z, x), z])
            tile = self._tile(r_cam_m, R_target_cam @ R_cam_tile, lighting, seed)
            radiance[block] = _bilinear(tile, rays[block] @ R_cam_tile, self._focal_px)
        return radiance

    def _tile(
        self, r_cam_m: np.ndarray, R_target_tile: np.ndarray, lighting: Lighting, seed: int
    ) -> np.ndarray:
        backdrop = self._sky.backdrop(r_cam_m, R_target_tile, lighting)
        view, sun = self.view(r_cam_m, R_target_tile, lighting, seed), lighting.sun_target
        suns = unit(sun + self._sun_steps_rad @ tangent_frames(sun[None])[0, :2])
        views = (
            replace(view, sun_target=moved, seed=(view.seed + 0x9E3779B9 * k) % 2**32)
            for k, moved in enumerate(suns)
        )
        frames, bounced = [], np.zeros_like(backdrop)
        for k, layers in enumerate(self._tracer.trace(*views)):
            frames.append(backdrop.copy())
            compose(frames[k], layers, self._bounced_samples, self._focal_px)
            behind = backdrop * (1 - layers.cover[..., None])
            bounced += frames[k] - behind - layers.sunlight.transpose(1, 2, 0)
        return np.stack([*frames, bounced.clip(0) / len(suns)], axis=2)


@compiled()
def _bilinear(tile: np.ndarray, rays: np.ndarray, focal_px: float) -> np.ndarray:
    """Return a tile's pixels along rays in its own axes."""
    values = np.zeros(rays.shape[:2] + tile.shape[2:], np.float32)
    last = len(tile) - 1
    for i, j in np.ndindex(rays.shape[:2]):
        x = min(max(focal_px * rays[i, j, 0] / rays[i, j, 2] + last / 2, 0), last - 1e-3)
        y = min(max(focal_px * rays[i, j, 1] / rays[i, j, 2] + last / 2, 0), last - 1e-3)
        for row in (int(y), int(y) + 1):
            for column in (int(x), int(x) + 1):
                weight = (1 - abs(x - column)) * (1 - abs(y - row))
                for layer, c in np.ndindex(tile.shape[2:]):
                    values[i, j, layer, c] += weight * tile[row, column, layer, c]
    return values
