"""The first pass over a user's pictures: where each was taken from, and where its Sun was."""

from dataclasses import dataclass

import numpy as np

from gnc_core.camera import Pinhole, Pose
from inspection_metric.damage.expected import Predictor
from inspection_metric.photos.photo import Photo
from inspection_metric.photos.sun import find_sun
from inspection_metric.registration.registrar import Fix, Registrar
from inspection_scene.model import TargetModel
from inspection_scene.render.settings import RenderSettings

_SUN_SPAN_PX, _OVERLAY_PX, _MARGIN_PX = 96.0, 720, 16


@dataclass(frozen=True, eq=False)
class Placed:
    """A registered picture."""

    fix: Fix
    agreement: float
    """The share of the model's edges that were found in it."""
    range_m: float
    sun_target: np.ndarray


class Placer:
    """It knows only the model. Its predictor has no sky, and serves any camera."""

    def __init__(self, model: TargetModel, render: RenderSettings) -> None:
        self.predictor = Predictor(
            model, Pinhole(1, 1, 1), render.model_copy(update={"sky": False})
        )
        self.registrar = Registrar(model, self.predictor)

    def place(self, photo: Photo, sun_error_rad: float) -> Placed:
        """Register a picture and find its Sun, or raise `Unregistered`."""
        fix, agreement = self.registrar.register(photo.grey, photo.rough)
        outline = self.registrar.outline(photo.calibration, fix.pose)
        canvas = outline.overview(_SUN_SPAN_PX, photo.calibration)
        renderer, pose = self.predictor.through(canvas.pinhole), canvas.pose(fix.pose)
        sun = find_sun(renderer, pose, *photo.grey.on(canvas), photo.sun_target, sun_error_rad)
        return Placed(fix, agreement, outline.range_m, sun)

    def overlay(self, photo: Photo, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
        """Return the target's part of a picture, and how strong the model's edges are there."""
        outline = self.registrar.outline(photo.calibration, pose)
        focal_px = min(_OVERLAY_PX / 2 / (outline.half.max() + 1e-9), photo.calibration.focal_px)
        grey, covered = photo.grey.on(canvas := outline.canvas(focal_px, _MARGIN_PX))
        layers = self.predictor.through(canvas.pinhole).shapes(canvas.pose(pose))
        slopes = np.gradient(np.array([layers.cover, *layers.normal]), axis=(1, 2))
        edges = np.sqrt(np.square(slopes).sum(axis=(0, 1)))
        return grey.clip(0, 1) ** (1 / 2.2) * covered, edges * covered
