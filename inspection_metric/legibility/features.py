"""The network's inputs: the patch under a POI's mark, the frame's tiles, and the geometry."""

import numpy as np

from gnc_core.views import FrameViews
from inspection_metric.legibility.expectation import Expectation
from inspection_metric.legibility.tiles import FLOOR, describe_tiles
from inspection_scene.render.sensor import linear_from_srgb
from inspection_scene.scene import Scene
from inspection_scene.surface.mark import place_marks, sample

POINT_FEATURES, VIEW_FEATURES = 13, 15
_NEIGHBOURS = np.mgrid[-1:2, -1:2].reshape(2, 9).T
_CENTRE = 4


class Features:
    """Of the POIs in one frame. The geometry is worked out once, for any development of it."""

    def __init__(self, scene: Scene, expectation: Expectation, views: FrameViews) -> None:
        ids = views.poi_id
        r_cam_target_m = scene.pois.r_target_m[ids[0]] + views.range_m[0] * views.to_camera[0]
        self.marks = marks = place_marks(scene, ids, r_cam_target_m, views.R_target_cam[0])
        bar_px, color = marks.bar_px.clip(0.3), np.log(expectation.color[ids] + 0.01)
        self._tint = color - color.mean(axis=1, keepdims=True)
        self._expected = np.log(expectation(views)[0] * views.sun_fraction + FLOOR)
        self._geometry = np.c_[
            np.log(bar_px),
            1 / bar_px**2,
            np.tanh(20 * (bar_px - 1)),
            2 * np.abs(marks.across.prod(axis=1)),
            views.cos_view,
            views.cos_sun,
            views.unshadowed,
            expectation.metallic[ids],
            self._expected / 3 + 1,
        ]

    def __call__(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """Return the inputs by name, as float32: one row of tiles, and the rest by POI."""
        marks = self.marks
        codes = sample(image, marks.uv_px[..., None, :] + _NEIGHBOURS)
        near = linear_from_srgb(codes)
        rgb = np.log(near[..., _CENTRE, :] + FLOOR)
        grey = np.log(near.mean(axis=-1) + FLOOR)
        own, mean = grey[..., _CENTRE], np.log(near.mean(axis=(-1, -2)) + FLOOR)
        columns = [
            *np.moveaxis(np.sort(rgb, axis=-1) / 3 + 1, -1, 0),
            *np.moveaxis(np.sort(near[..., _CENTRE, :], axis=-1) ** 4, -1, 0),
            mean - own,
            (grey.min(axis=-1) - own) / 2,
            (grey.max(axis=-1) - own) / 2,
            (codes == 255).mean(axis=(-1, -2)),
            (codes == 0).mean(axis=(-1, -2)),
            (own - mean.mean(axis=(1, 2), keepdims=True)) / 2,
            marks.seen,
        ]
        # A colour or a level that the model does not expect hints that it shows something else.
        middle = np.log(near[:, 1].mean(axis=(1, 2)) + FLOOR)
        tint = middle - middle.mean(axis=1, keepdims=True)
        surprise = middle.mean(axis=1) - self._expected
        view = np.c_[
            self._geometry,
            surprise / 3,
            np.linalg.norm(tint - self._tint, axis=1),
            np.linalg.norm(self._tint, axis=1),
            np.linalg.norm(tint, axis=1),
            grey.std(axis=(1, 2, 3)),
            np.log(grey[:, 1].std(axis=(1, 2)) + 0.005) / 2 + 1,
        ]
        return {
            "tiles": describe_tiles(image)[None],
            "points": np.stack(columns, axis=-1, dtype=np.float32),
            "view": view.astype(np.float32),
        }
