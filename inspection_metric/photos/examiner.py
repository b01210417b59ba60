"""From a user's pictures to looks at the surface, in two passes.

The first places each picture and its Sun, and keeps a sample of its pixels, to which the response
is then fitted. The second searches each picture, a tile at a time, and learns the appearance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import median

from gnc_core.camera import Pose
from gnc_core.lighting import Lighting
from inspection_metric.damage.expected import Predictor
from inspection_metric.damage.features import Expectation, compare
from inspection_metric.damage.reader import Look, Optics, Reader
from inspection_metric.photos.appearance import Appearance
from inspection_metric.photos.photo import CLIPPED, GREY, Photo
from inspection_metric.photos.response import Sample
from inspection_metric.photos.shading import Response, fit_exposure
from inspection_metric.photos.sun import find_sun
from inspection_metric.photos.tile import Tile
from inspection_metric.registration.canvas import Canvas, Photograph
from inspection_metric.registration.registrar import Fix, Registrar
from inspection_scene.render.settings import RenderSettings
from inspection_scene.scene import Scene
from inspection_scene.surface.elements import Elements

_SUN_SPAN_PX, _OVERVIEW_SPAN_PX, _SAMPLED_PIXELS = 96.0, 200.0, 600
_FEATURE_PX, _TILE_PX, _MARGIN_PX = 3.5, 1024, 16
_SUN_RING_RAD = np.radians(1)
K = dict(trust=2.0, edge=0.2, known=0.1, thin=0.01, worst=0.3, polish=1)


@dataclass(frozen=True, eq=False)
class Placed:
    """What the first pass finds of a picture."""

    fix: Fix
    agreement: float
    sun_target: np.ndarray


class PhotoExaminer:
    """Compares pictures with the model, and with how an earlier survey found it to look."""

    def __init__(
        self,
        scene: Scene,
        elements: Elements,
        render: RenderSettings,
        channels: int,
        baseline: Appearance | None,
    ) -> None:
        self._scene, self._reader, self._channels = scene, Reader(scene, elements), channels
        render = render.model_copy(update={"sky": False})
        self._predictor = Predictor(scene.model, scene.camera.pinhole, render)
        self.registrar, self._baseline = Registrar(scene.model, self._predictor), baseline
        self.appearance = Appearance.blank(elements.area_m2.sum(), scene.feature_size_m)
        """As these pictures show it."""

    def place(self, photo: Photo, tone: str, sun_error_rad: float) -> Placed:
        """Register a picture and find its Sun, or raise `Unregistered`."""
        grey = photo.light(tone, 1, less_black=False)
        fix, agreement = self.registrar.register(grey, photo.rough)
        canvas = self._overview(grey, fix.pose, _SUN_SPAN_PX)
        small = self._predictor.through(canvas.pinhole), canvas.pose(fix.pose), *grey.on(canvas)
        return Placed(fix, agreement, find_sun(*small, photo.sun_target, sun_error_rad))

    def sample(self, photo: Photo, placed: Placed) -> Sample | None:
        """Return some plain pixels of a picture, if it has any."""
        shares = photo.shares(self._channels)
        canvas = self._overview(shares, placed.fix.pose, _OVERVIEW_SPAN_PX)
        tile = self._tile(shares, canvas, placed.fix.pose, placed.sun_target)
        seen, box = tile.seen[:, tile.on], np.ones((3, 3))
        grey, material = tile.seen.mean(axis=0), tile.prediction.layers.material
        roughness, mixed = (cv2.morphologyEx(a, cv2.MORPH_GRADIENT, box)[tile.on] for a in (grey, material))
        plain = np.flatnonzero((mixed == 0) & (seen.max(axis=0) < CLIPPED))
        plain = plain[roughness[plain] <= np.quantile(roughness[plain], 0.7)] if plain.size else plain
        plain = plain[:: 1 + len(plain) // _SAMPLED_PIXELS]
        shading = tile.shading[plain]
        if self._baseline:
            shading.bases[:] *= self._ratios(self._baseline, tile)[0][:, plain]
        return Sample(seen[:, plain], photo.black, shading) if plain.size else None

    def looks(self, photo: Photo, placed: Placed, response: Response) -> Iterator[tuple[Look, Pose]]:
        """Yield what each tile of a picture shows, and the camera's pose that fits it best."""
        light, sun = photo.light(response.tone, self._channels), placed.sun_target
        exposure = self._exposure(light, placed, response)
        outline = self.registrar.outline(light, placed.fix.pose)
        focal_px = _FEATURE_PX * outline.range_m / self._scene.feature_size_m
        for canvas in outline.tiles(min(focal_px, photo.calibration.focal_px), _TILE_PX, _MARGIN_PX):
            tile = self._tile(light, canvas, placed.fix.pose, sun)
            if not tile.on.any():
                continue
            sharp = self._expected(tile, response, exposure, 0.0)[0].soft[:3].mean(axis=0)
            blur_px, grey = tile.blur_px(sharp), tile.seen.mean(axis=0)
            pose = placed.fix.pose
            if K["polish"]:
                pose = self.registrar.polish(placed.fix, canvas, tile.prediction.layers, sharp, grey, tile.covered)
                tile = self._tile(light, canvas, pose, sun)
            yield self._look(tile, photo, sun, response, exposure, blur_px), pose

    def _overview(self, photograph: Photograph, pose: Pose, span_px: float) -> Canvas:
        outline = self.registrar.outline(photograph, pose)
        return outline.canvas(min(span_px / outline.span, photograph.calibration.focal_px), 2)

    def _tile(self, photograph: Photograph, canvas: Canvas, camera: Pose, sun: np.ndarray) -> Tile:
        pose, predictor = canvas.pose(camera), self._predictor.through(canvas.pinhole)
        prediction = predictor.predict(pose, Lighting.sun_alone(sun), _SUN_RING_RAD, 0)
        return Tile.of(photograph, canvas, pose, prediction, sun, self._scene.model.radius_m)

    def _ratios(self, appearance: Appearance, tile: Tile) -> tuple[np.ndarray, ...]:
        ratio, variance, weight = appearance.at(tile.r_target_m, tile.side)
        return ratio if self._channels == 3 else (GREY @ ratio)[None], variance, weight

    def _exposure(self, light: Photograph, placed: Placed, response: Response) -> np.ndarray:
        canvas = self._overview(light, placed.fix.pose, _OVERVIEW_SPAN_PX)
        tile = self._tile(light, canvas, placed.fix.pose, placed.sun_target)
        seen, ratio = tile.seen[:, tile.on], self._ratios(self._baseline or self.appearance, tile)[0]
        used = (tile.prediction.layers.cover[tile.on] == 1) & (seen.max(axis=0) < 1)
        if not used.any():
            return np.zeros(7)
        return fit_exposure(seen[:, used], tile.shading[used], response, ratio[:, used])

    def _expected(self, tile, response, exposure, blur_px):
        """Return the expectation, the model's own light in it, and the baseline's doubt and weight."""
        expectation = tile.expectation(response, exposure, blur_px)
        modelled, none = expectation.soft[:3].copy(), np.zeros(tile.on.shape, np.float32)
        if not self._baseline:
            return expectation, modelled, none, none
        ratio, variance, weight = self._ratios(self._baseline, tile)
        gain = tile.spread(ratio, 1.0)
        expectation.soft[:3] *= gain
        expectation.soft[4] *= (grey := gain.mean(axis=0))
        expectation.soft[3::2] *= grey**2
        doubt = variance / ratio.mean(axis=0) ** 2 + K["thin"] / (weight + K["known"])
        return expectation, modelled, tile.spread(doubt)[0], tile.spread(weight)[0]

    def _look(self, tile, photo, sun, response, exposure, blur_px) -> Look:
        expectation, modelled, doubt, known = self._expected(tile, response, exposure, blur_px)
        soft, on, layers = expectation.soft, tile.on, tile.prediction.layers
        seen = np.where(tile.covered, np.where(tile.seen > 0.99, 1, tile.seen), soft[:3].clip(max=1))
        grey, expected = seen.mean(axis=0), soft[:3].clip(max=1).mean(axis=0)
        floor = 0.002 + 0.02 * expected[on].mean()
        misfit, material = abs(np.log((grey + floor) / (expected + floor)))[on], tile.shading.material
        lit = layers.sunlight[1][on] > 0
        groups, group = np.unique(2 * material + lit, return_inverse=True)
        usual = 1.48 * median(misfit, group, np.arange(len(groups)))[group]

        steady = 1 / (1 + soft[3] / (0.15 * expected + floor) ** 2)
        bright = (modelled.mean(axis=0) / (modelled.mean(axis=0) + 10 * floor)) ** 2
        share = np.where(layers.sunlight[1] > 0, 1, 0.05)
        weight = (steady * bright * share * (layers.cover == 1) * (seen.max(axis=0) < 1))[on]
        ratio = ((seen[:, on] + floor) / (modelled[:, on] + floor)).clip(0.03, 8)
        self.appearance.learn(tile.r_target_m, tile.side, ratio, weight)

        slopes = sum(cv2.Sobel(expected, -1, *axis, scale=1 / 8) ** 2 for axis in ((0, 1), (1, 0)))
        variance = (doubt + tile.spread(usual**2)[0]) * expected**2 + K["edge"] ** 2 * slopes
        soft[3] += K["trust"] ** 2 * variance
        sensor, canvas = tile.sensor.model_copy(update={"blur_px": blur_px}), tile.canvas
        light, sizes_m = Lighting.sun_alone(sun), (self._scene.model.radius_m, self._scene.feature_size_m)

        def expect(rows: slice) -> Expectation:
            return Expectation(soft[:, rows], expectation.backdrop[:, rows], expectation.layers[rows])

        comparison = compare(seen, expect, sensor, canvas.pinhole, tile.pose, light, *sizes_m)
        optics = Optics(canvas.pinhole, sensor, lambda uv_px: photo.calibration.project(canvas.pinhole.directions(uv_px) @ canvas.R_cam_view.T))
        look = self._reader.read(self._reader.sight(optics, tile.pose, light, comparison, tile.covered))
        self.debug = dict(known=known, usual=tile.spread(usual)[0], doubt=doubt, blur=blur_px, sensor=sensor, exposure=exposure)
        return replace(look, foreign=look.foreign * tile.sky[1])
