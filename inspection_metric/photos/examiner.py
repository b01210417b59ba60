"""The second pass over a user's pictures: each is searched, and teaches the appearance."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from gnc_core.lighting import Lighting
from gnc_core.rotations import look_along
from gnc_core.survey import Area
from inspection_metric.damage.features import compare
from inspection_metric.damage.reader import Look, Optics, Reader
from inspection_metric.photos.appearance import Appearance
from inspection_metric.photos.comparing import Expected
from inspection_metric.photos.photo import Photo
from inspection_metric.photos.placer import Placed, Placer
from inspection_metric.photos.response import Sample
from inspection_metric.photos.shading import Response, fit_exposure
from inspection_metric.photos.tile import Tile
from inspection_metric.registration.canvas import Canvas, Outline, Photograph
from inspection_metric.registration.registrar import FINE_MODEL
from inspection_scene.scene import Scene
from inspection_scene.surface.elements import Elements
from inspection_scene.surface.mark import sample

_OVERVIEW_PX, _SAMPLED_PIXELS = 160.0, 600
_FEATURE_PX, _TILE_PX, _MARGIN_PX = 3.5, 1024, 16
_PLAIN_SHARE, _USUAL_BLUR_PX = 0.7, 0.6
_CLOSE_UP_PX, _AROUND_FEATURES = 160, 12
_SUN_RING_RAD = np.radians(1)
_MOST_DOUBT, _CLIPPED_SHARE, _BRIGHT_ENOUGH = 0.18, 0.3, 0.03
"""A look clears nothing where the light is off or unsure by the first, or amid clipping."""


class PhotoExaminer:
    """Compares pictures with the model, and with how an earlier survey found it to look."""

    def __init__(
        self, scene: Scene, elements: Elements, placer: Placer, baseline: Appearance | None
    ) -> None:
        self._scene, self._reader, self._baseline = scene, Reader(scene, elements), baseline
        self._predictor, self._registrar = placer.predictor, placer.registrar
        self.appearance = Appearance.blank(elements.area_m2.sum(), scene.feature_size_m)
        """As these pictures show it."""

    def sample(self, photo: Photo, placed: Placed, channels: int) -> Sample | None:
        """Return some plain pixels of a picture, if it has any."""
        tile, box = self._overview(photo.shares(channels), placed), np.ones((3, 3))
        seen, planes = tile.seen[:, tile.on], (tile.seen[0], tile.prediction.layers.material)
        rough, mixed = (cv2.morphologyEx(a, cv2.MORPH_GRADIENT, box)[tile.on] for a in planes)
        if not (plain := np.flatnonzero((mixed == 0) & tile.whole)).size:
            return None
        plain = plain[rough[plain] <= np.quantile(rough[plain], _PLAIN_SHARE)]
        shading = tile.shading[plain := plain[:: 1 + len(plain) // _SAMPLED_PIXELS]]
        if self._baseline:
            shading.bases[:] *= tile.appearance(self._baseline)[0][:, plain]
        return Sample(seen[:, plain], photo.black, shading)

    def looks(
        self, photo: Photo, placed: Placed, response: Response
    ) -> Iterator[tuple[Look, Placed]]:
        """Yield what each tile of a picture shows, and the place that fits that tile best."""
        light = photo.light(response.tone, response.channels)
        fitted = response, self._exposure(light, placed, response)
        outline = self._registrar.outline(photo.calibration, placed.fix.pose)
        focal_px = _FEATURE_PX * outline.range_m / self._scene.feature_size_m
        self._reader.refocus()
        for canvas in outline.tiles(
            min(focal_px, photo.calibration.focal_px), _TILE_PX, _MARGIN_PX
        ):
            tile, own, blur_px = self._tile(light, canvas, placed), placed, _USUAL_BLUR_PX
            if placed.agreement > FINE_MODEL and tile.on.any():
                sharp = Expected.of(tile, *fitted, 0.0, self._baseline).light.mean(axis=0)
                planes = sharp, tile.seen.mean(axis=0), tile.covered
                pose = self._registrar.polish(placed.fix, canvas, tile.prediction.layers, *planes)
                own = replace(placed, fix=replace(placed.fix, pose=pose))
                blur_px, tile = tile.blur_px(sharp), self._tile(light, canvas, own)
            if tile.on.any():
                expected = Expected.of(tile, *fitted, blur_px, self._baseline)
                expected.teach(self.appearance)
                yield self._look(expected, photo, placed, blur_px), own

    def close_up(
        self,
        photo: Photo,
        placed: Placed,
        response: Response,
        r_target_m: np.ndarray,
        size_m: float,
    ) -> np.ndarray:
        """Return the light around a place as seen, beside as expected, of shape (H, W, 3)."""
        light, (r_cam_m, R_target_cam) = (
            photo.light(response.tone, response.channels),
            placed.fix.pose,
        )
        offset_m = (r_target_m - r_cam_m) @ R_target_cam
        range_m, across_m = (
            np.linalg.norm(offset_m),
            size_m + _AROUND_FEATURES * self._scene.feature_size_m,
        )
        focal_px = min(_CLOSE_UP_PX * range_m / across_m, photo.calibration.focal_px)
        outline = Outline(
            look_along(offset_m / range_m), np.full(2, across_m / range_m / 2), range_m
        )
        tile = self._tile(light, outline.canvas(focal_px, 1), placed)
        exposure = self._exposure(light, placed, response)
        expected = Expected.of(tile, response, exposure, _USUAL_BLUR_PX, self._baseline).light
        return np.dstack([np.broadcast_to(tile.seen, expected.shape), expected]).transpose(1, 2, 0)

    def _overview(self, photograph: Photograph, placed: Placed) -> Tile:
        outline = self._registrar.outline(photograph.calibration, placed.fix.pose)
        return self._tile(
            photograph, outline.overview(_OVERVIEW_PX, photograph.calibration), placed
        )

    def _tile(self, photograph: Photograph, canvas: Canvas, placed: Placed) -> Tile:
        pose, sun = canvas.pose(placed.fix.pose), placed.sun_target
        predictor = self._predictor.through(canvas.pinhole)
        prediction = predictor.predict(pose, Lighting.sun_alone(sun), _SUN_RING_RAD, 0)
        return Tile.of(photograph, canvas, pose, prediction, sun, self._scene.model.radius_m)

    def _exposure(self, light: Photograph, placed: Placed, response: Response) -> np.ndarray:
        """Without a baseline it is held against the appearance so far, so that all agree."""
        tile = self._overview(light, placed)
        seen, ratio = tile.seen[:, tile.on], tile.appearance(self._baseline or self.appearance)[0]
        if not (used := tile.whole).any():
            return np.zeros(7)
        return fit_exposure(seen[:, used], tile.shading[used], response, ratio[:, used])

    def _look(self, expected: Expected, photo: Photo, placed: Placed, blur_px: float) -> Look:
        tile, (expectation, doubt, misfit), scene = expected.tile, expected.widened(), self._scene
        pinhole, light = tile.canvas.pinhole, Lighting.sun_alone(placed.sun_target)
        sensor = tile.sensor.model_copy(update={"blur_px": blur_px})
        known = sensor, pinhole, tile.pose, light, scene.model.radius_m, scene.feature_size_m
        seen = np.where(tile.covered, tile.seen, expected.light)
        comparison = compare(seen, expectation.__getitem__, *known)

        def frame_px(uv_px: np.ndarray) -> np.ndarray:
            return photo.calibration.project(pinhole.directions(uv_px) @ tile.canvas.R_cam_view.T)

        optics = Optics(pinhole, sensor, frame_px)
        sight = self._reader.sight(optics, tile.pose, light, comparison, tile.covered)
        look, full = self._reader.read(sight), (tile.seen.min(axis=0) >= 1).astype(np.float32)
        around = (cv2.blur(plane, (3, 3)) for plane in (full, tile.seen.max(axis=0)))
        clipped, level, doubt, misfit = (sample(a, sight.uv_px) for a in (*around, doubt, misfit))
        clipped, unsure = clipped > _CLIPPED_SHARE, np.maximum(doubt, misfit) > _MOST_DOUBT
        misjudged = (look.reason == Area.TOO_DARK) & unsure & (level > _BRIGHT_ENOUGH)
        return replace(
            look,
            evidence=np.where(clipped | unsure, look.evidence.clip(0), look.evidence),
            reason=np.select(
                [clipped, misjudged], [Area.TOO_BRIGHT, Area.INCONCLUSIVE], look.reason
            ),
            foreign=look.foreign * tile.sky[1],
        )
