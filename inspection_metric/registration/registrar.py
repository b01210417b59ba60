"""Registering a picture: from a rough pose to a fine one with its covariance, or to a refusal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from gnc_core.calibration import Calibration
from gnc_core.camera import Pose
from inspection_metric.registration.canvas import Canvas, Outline, Photograph
from inspection_metric.registration.matching import SIDE, Windows, find_windows, fits, shapes
from inspection_metric.registration.moves import Moves
from inspection_metric.registration.solving import RIVALS_PX, Problem, Quality
from inspection_scene.model import TargetModel
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.view import Layers
from inspection_scene.surface.sampler import Sampler

_POINTS = (2000, 200), (20_000, 200), (200_000, 10)
"""How many points on the target to try for its outline, and how many must be in the picture."""
_LEAST_WINDOWS = 12
_SPANS_PX, _SMALLEST_SPAN_PX, _GROWTH = (56.0, 512.0), 40.0, 1.7
"""The target spans from the first to the second at the scales that are tried."""
_FIRST_ERROR_PX, _MOST_SHIFT_PX, _LATER_SHIFT_PX, _AGAIN_PX = 5.0, 40, 2, 1.5
"""The first scale is the one at which a sigma of turn or range moves the span by the first."""
_JUDGED_SCALES, _ENOUGH = 3, ((0.3, 24.0), (0.37, 13.0))
"""Pairs of agreement and sigmas that accept a picture. Black and clipped faces hide many edges."""
_COARSE_MODEL, FINE_MODEL = 0.25, 0.55
"""Below the first agreement, a scale is finer than the model is right. Above the second it pays to
match in linear light, where blur moves no edge."""
_DARKEST = 0.001
"""Otherwise it is the fourth root of this more than the light, so that dim edges count too."""
_CONTRAST, _POLISHED_PX = 2.0, 3


class Unregistered(Exception):
    """A picture gives no pose. The text says why."""


@dataclass(frozen=True, eq=False)
class Fix:
    """A pose of the camera, and the covariance of its error, as `moves` defines that."""

    pose: Pose
    covariance: np.ndarray


@dataclass(frozen=True, eq=False)
class _Step:
    pose: Pose
    quality: Quality
    moved_px: float
    covariance: Callable[[float], np.ndarray]
    """Given the least excess at any scale, which tells how good the model is."""


class Registrar:
    """Fits the model's edges to a picture, from coarse scales to fine. It needs no light."""

    def __init__(self, model: TargetModel, renderer: Renderer) -> None:
        self._renderer, self._radius_m = renderer, model.radius_m
        sampler = Sampler(model.parts)
        self._points_m = cache(lambda count: sampler.draw(count, np.random.default_rng(0))["r_m"])

    def outline(self, calibration: Calibration, pose: Pose) -> Outline:
        """Return what a picture would show of the target."""
        if np.linalg.norm(pose[0]) < 1e-3 * self._radius_m:
            raise Unregistered("its pose is at the middle of the target")
        for count, least in _POINTS:
            if outline := Outline.of(self._points_m(count), calibration, pose, least):
                return outline
        raise Unregistered("its pose has the target out of the frame")

    def register(self, photograph: Photograph, rough: Fix) -> tuple[Fix, float]:
        """Return the fix of a grey picture in linear light, and the share of edges that agree."""
        scales_px, shift_px = self._scales(photograph, rough)
        flattened = Photograph(
            np.sqrt(np.sqrt(photograph.image + _DARKEST)), photograph.calibration
        )
        pose, steps, qualities = rough.pose, list[_Step](), list[Quality]()
        for focal_px in scales_px:
            good = not steps or steps[-1].quality.agreement > FINE_MODEL
            shown = photograph if good and focal_px == scales_px[-1] else flattened
            step = self._step(shown, pose, rough, focal_px, shift_px)
            if step.moved_px > _AGAIN_PX:
                step = self._step(shown, step.pose, rough, focal_px, _LATER_SHIFT_PX)
            qualities.append(step.quality)
            if steps and step.quality.agreement < _COARSE_MODEL:
                break
            pose, shift_px = step.pose, _LATER_SHIFT_PX
            steps.append(step)
        judged = [(each.agreement, each.sigmas) for each in qualities[:_JUDGED_SCALES]]
        agreement, sigmas = np.mean(judged, axis=0).tolist()
        if not any(agreement >= share and sigmas >= least for share, least in _ENOUGH):
            raise Unregistered("the model's edges were not found in it near its pose")
        excess = min(step.quality.excess for step in steps)
        return Fix(pose, steps[-1].covariance(excess)), agreement

    def polish(
        self,
        fix: Fix,
        canvas: Canvas,
        layers: Layers,
        expected: np.ndarray,
        grey: np.ndarray,
        covered: np.ndarray,
    ) -> Pose:
        """Return the pose near a fix that best fits a lit render from there, shadows and all."""
        planes = [
            _CONTRAST * expected / np.float32(np.quantile(expected[layers.cover > 0], 0.8) + 1e-6)
        ]
        windows = find_windows(layers, planes, canvas.pinhole, covered)
        if len(windows) < _LEAST_WINDOWS:
            return fix.pose
        fit = fits(windows, grey, covered, _POLISHED_PX)
        loose = Fix(fix.pose, 100 * fix.covariance)
        moves, problem = self._problem(canvas, fix.pose, loose, windows, fit)
        return canvas.camera(moves.to(problem.climb(np.zeros(6))))

    def _problem(
        self, canvas: Canvas, pose: Pose, rough: Fix, windows: Windows, fit: np.ndarray
    ) -> tuple[Moves, Problem]:
        view, r_view_m = canvas.pose(pose), self._radius_m * windows.r_view
        moves = Moves(view, view[0] + view[1] @ r_view_m.mean(axis=0))
        known = moves.toward(canvas.pose(rough.pose)), moves.covariance(rough.covariance)
        return moves, Problem(fit, moves.flow_px(r_view_m, canvas.pinhole.focal_px), *known)

    def _scales(self, photograph: Photograph, rough: Fix) -> tuple[np.ndarray, int]:
        """Return the focal lengths to match at, and how far to shift the first."""
        outline, own_px = (
            self.outline(photograph.calibration, rough.pose),
            photograph.calibration.focal_px,
        )
        span = outline.span
        if span * own_px < _SMALLEST_SPAN_PX:
            raise Unregistered(f"its pose has the target only {span * own_px:.0f} px wide")
        r_m, R_target_view = rough.pose[0], rough.pose[1] @ outline.R_cam_view
        moves = Moves((r_m, R_target_view), r_m + outline.range_m * R_target_view[:, 2])
        sigma = np.sqrt(np.diag(moves.covariance(rough.covariance)))
        last_px = min(own_px, _SPANS_PX[1] / span)
        first_px = max(_FIRST_ERROR_PX / np.linalg.norm(sigma[1:4]), _SPANS_PX[0]) / span
        count = 1 + int(np.ceil(max(np.log(last_px / first_px) / np.log(_GROWTH) - 0.2, 0)))
        scales_px = np.geomspace(last_px, first_px, count)[::-1]
        return scales_px, int(min(3 * sigma[4:].max() * scales_px[0] + 2, _MOST_SHIFT_PX))

    def _step(
        self, photograph: Photograph, pose: Pose, rough: Fix, focal_px: float, shift_px: int
    ) -> _Step:
        reach_px = shift_px + RIVALS_PX
        canvas = self.outline(photograph.calibration, pose).canvas(focal_px, reach_px + SIDE)
        view, (grey, covered) = canvas.pose(pose), photograph.on(canvas)
        layers = self._renderer.through(canvas.pinhole).shapes(view)
        windows = find_windows(layers, shapes(layers), canvas.pinhole, covered)
        if len(windows) < _LEAST_WINDOWS:
            raise Unregistered("its pose shows too few of the model's edges")
        fit = fits(windows, grey, covered, reach_px)
        moves, problem = self._problem(canvas, pose, rough, windows, fit)
        move = problem.solve(shift_px)

        def covariance(excess: float) -> np.ndarray:
            return moves.errors @ problem.error(move, excess, windows.corner_px) @ moves.errors.T

        moved_px = np.linalg.norm(problem.shifts_px(move)) / np.sqrt(len(windows))
        return _Step(canvas.camera(moves.to(move)), problem.quality(move), moved_px, covariance)
