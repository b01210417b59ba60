"""The verdict on each POI, from the elements around it."""

import numpy as np
from PIL import Image

from gnc_core.findings import FINDING, PICTURE_PX, Verdict
from gnc_core.survey import Area
from inspection_metric.damage.reader import Look
from inspection_scene.render.sensor import srgb_from_linear
from inspection_scene.scene import Scene
from inspection_scene.surface.elements import around_pois
from inspection_scene.surface.map import SurfaceMap

_WINDOW_FEATURES, _LEAST_HALF_PX = 2.4, 9


class PoiVerdicts:
    """A POI has a verdict once it is admitted, and is nominal if all around it is clear."""

    def __init__(self, scene: Scene, surface: SurfaceMap) -> None:
        self._scene, self._surface = scene, surface
        self._poi_id, self._element_id = around_pois(scene, surface.elements)
        self._told = np.zeros(len(scene.pois), np.uint8)
        self._told_score = np.zeros(len(scene.pois))

    def step(self, look: Look, admitted_id: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the POIs whose verdict is new after a look, and a `FINDING` for each."""
        rows, count = self._surface.rows[self._element_id], len(self._told)

        def any_around(where: np.ndarray) -> np.ndarray:
            return np.bincount(self._poi_id[where], minlength=count) > 0

        states = Area.SUSPECT, Area.NEEDS_SECOND_LOOK
        clear = any_around(rows["state"] == Area.CLEAR) & ~any_around(rows["state"] != Area.CLEAR)
        verdicts = np.select(
            [*(any_around(rows["state"] == state) for state in states), clear],
            [Verdict.SUSPECT, Verdict.NEEDS_SECOND_LOOK, Verdict.NOMINAL],
            Verdict.NOT_SEEN_WELL_ENOUGH,
        )
        due = self._told > 0
        due[admitted_id] = True
        ids = np.flatnonzero(due & (verdicts != self._told))
        findings = np.zeros(len(ids), FINDING)
        for k, i in enumerate(ids.tolist()):
            own = self._poi_id == i
            worst = self._element_id[own][np.argsort(-rows["score"][own])[:1]]
            score = rows["score"][own].max() if own.any() else 0.0
            findings[k] = verdicts[i], score - self._told_score[i], *self._pictured(look, i, worst)
            self._told[i], self._told_score[i] = verdicts[i], score
        return ids, findings

    def _pictured(self, look: Look, i: int, worst: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the pixel of the worst element, the window around the POI, and its prediction."""
        optics, (r_cam_m, R_target_cam) = look.sight.optics, look.sight.pose
        r_m = np.r_[self._scene.pois.r_target_m[[i]], self._surface.places_m(worst)]
        uv_px = np.nan_to_num(optics.pinhole.project((r_m - r_cam_m) @ R_target_cam))
        feature_px = optics.pinhole.focal_px * self._scene.feature_size_m
        half_px = _WINDOW_FEATURES * feature_px / np.linalg.norm(r_m[0] - r_cam_m)
        last_px = 2 * optics.pinhole.centre_px
        half_px, middle_px = round(max(half_px, _LEAST_HALF_PX)), uv_px[0].clip(0, last_px).round()
        (left, top), (right, bottom) = edges_px = np.array(
            [(middle_px - half_px).clip(0), np.minimum(middle_px + half_px, last_px) + 1], int
        )
        window = look.sight.comparison.expected[:, top:bottom, left:right].transpose(1, 2, 0)
        picture = Image.fromarray(srgb_from_linear(window))
        return (
            optics.frame_px(uv_px[-1]),
            (optics.frame_px(edges_px - 0.5) + 0.5).ravel(),
            np.asarray(picture.resize((PICTURE_PX,) * 2, Image.Resampling.BICUBIC)).ravel(),
        )
