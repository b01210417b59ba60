"""Reading one frame: from its comparison with the model to evidence on each element in it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gnc_core.camera import CameraSettings, Pinhole, Pose
from gnc_core.lighting import Lighting
from gnc_core.survey import Area
from gnc_core.views import Views
from inspection_metric.damage.features import Comparison, detail_kept, facts
from inspection_metric.weights import SHIPPED, Weights
from inspection_scene.render.sensor import noise_variance
from inspection_scene.scene import Scene
from inspection_scene.surface.elements import Elements
from inspection_scene.surface.mark import sample

SHIPPED_WEIGHTS = SHIPPED / "damage.onnx"
LEAST_FEATURE_PX = 1.5
_LEAST_SNR, _DIM, _MOST_BLUR_PX, _BLACK_SIGMAS = 15.0, 0.01, 3.0, 8.0
_LEAST_FINE, _LEAST_COARSE = 0.14, 0.15
"""With less of its fine detail a frame is out of focus, which the chaser may not know. With less of
its coarse detail it may be that too, or far off its pose, or show a great change, so it clears
nothing."""
_BLOCK_PX, _NONE = 16, np.zeros(1)


@dataclass(frozen=True, eq=False)
class Optics:
    """The ideal camera in whose pixels a frame is searched."""

    pinhole: Pinhole
    sensor: CameraSettings
    """The blur and the noise, in those pixels."""
    frame_px: Callable[[np.ndarray], np.ndarray]
    """Gives the places in the real camera's frame of places among them."""


@dataclass(frozen=True, eq=False)
class Sight:
    """A registered frame, and the elements in it."""

    optics: Optics
    pose: Pose
    light: Lighting
    comparison: Comparison
    views: Views
    uv_px: np.ndarray
    facts: np.ndarray
    covered: np.ndarray | None
    """Which pixels the picture covers, unless it covers all."""


@dataclass(frozen=True, eq=False)
class Look:
    """What a frame says. Evidence is the log of how much likelier damage makes the frame."""

    sight: Sight
    evidence: np.ndarray
    """For each of the sight's views."""
    shape: np.ndarray
    """The log odds that any damage there is a change of shape."""
    reason: np.ndarray
    """The `Area` of each, should this frame not check it."""
    foreign: np.ndarray
    """For each block of 2x2 pixels, the evidence that it shows something in front of the model."""


class Reader:
    """Has the network weigh the differences between frames and their predictions."""

    def __init__(self, scene: Scene, elements: Elements, path: Path = SHIPPED_WEIGHTS) -> None:
        self.surface, self._path = scene.of(elements), path
        self._area_features = elements.area_m2 / scene.feature_size_m**2
        self._detail_kept = 0.0, 0.0
        """By the last frame that should have had any."""

    @cached_property
    def weights(self) -> Weights:
        """The network."""
        return Weights(self._path, "damage", threads=2)

    def refocus(self) -> None:
        """Forget how sharp the last frames were."""
        self._detail_kept = 0.0, 0.0

    def sight(
        self,
        optics: Optics,
        pose: Pose,
        light: Lighting,
        comparison: Comparison,
        covered: np.ndarray | None = None,
    ) -> Sight:
        """Find the elements in a frame, or in the pixels of it that a picture covers."""
        surface, pinhole = self.surface, optics.pinhole
        uv_px = pinhole.project((surface.pois.r_target_m - pose[0]) @ pose[1])
        inside = np.flatnonzero(pinhole.contains(uv_px))
        if covered is not None:
            inside = inside[sample(covered, uv_px[inside])]
        sun = light.sun_target[None], np.array([light.sun_fraction])
        views = surface.views(pose[0][None], *sun, inside, exact=True)
        uv_px, areas = uv_px[views.poi_id], self._area_features[views.poi_id]
        sizes = self._feature_px(views, optics), surface.feature_size_m, optics.sensor.blur_px
        table = facts(comparison, views, uv_px, areas, *sizes)
        return Sight(optics, pose, light, comparison, views, uv_px, table, covered)

    def read(self, sight: Sight) -> Look:
        """Return what a frame says of every element and every pixel in it."""
        planes = sight.comparison.planes
        if any(extra := [-side % _BLOCK_PX for side in planes.shape[1:]]):
            planes = np.pad(planes, [(0, 0), (0, extra[0]), (0, extra[1])])
        places = (2 * sight.uv_px + 1) / planes.shape[:0:-1] - 1
        logits, foreign = self.weights.run(
            planes=planes[None], places=places[None].astype(np.float32), facts=sight.facts[None]
        )
        evidence, shape = logits[0].T
        reason, least, most = self._limits(sight)
        of_use = not len(most) or most.any()  # A frame of sky alone can show a stray object.
        return Look(sight, evidence.clip(least, most), shape, reason, foreign[0] * of_use)

    def _feature_px(self, views: Views, optics: Optics) -> np.ndarray:
        return self.surface.feature_size_m * optics.pinhole.focal_px / views.range_m

    def _limits(self, sight: Sight) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return why each look may fall short, and the least and most evidence that it may give.

        The network never saw much worse looks than these limits allow. A surface that is darker
        than it should be may be damaged, but a frame that is black all over says nothing.
        """
        (u, v), comparison = np.rint(sight.uv_px).astype(int).T, sight.comparison
        feature_px, blur_px = (
            self._feature_px(sight.views, sight.optics),
            sight.optics.sensor.blur_px,
        )
        seen, expected = (light[:, v, u] for light in (comparison.seen, comparison.expected))
        level = np.minimum(expected.max(axis=0), 2 * seen.max(axis=0))
        lost = _LEAST_SNR * comparison.noise[v, u] / feature_px
        dark, bright = level < lost, seen.min(axis=0) >= 1
        small = (feature_px < max(LEAST_FEATURE_PX, blur_px)) | (blur_px > _MOST_BLUR_PX)
        fine, coarse = self._detail_kept = (
            detail_kept(comparison, sight.covered) or self._detail_kept
        )
        unlike = coarse < _LEAST_COARSE
        small |= fine < _LEAST_FINE * coarse and not unlike
        slanted = feature_px * sight.views.cos_view < LEAST_FEATURE_PX
        reason = np.select(
            [dark | (level < _DIM), bright, small | slanted],
            [Area.TOO_DARK, Area.TOO_BRIGHT, Area.TOO_SMALL],
            Area.INCONCLUSIVE,
        )
        black = comparison.seen.max() < _BLACK_SIGMAS * np.sqrt(
            noise_variance(_NONE, sight.optics.sensor)
        )
        void = black | small | (np.maximum(seen, expected).max(axis=0) < lost)
        return (
            reason,
            np.where(dark | bright | void | unlike, 0, -np.inf),
            np.where(void, 0, np.inf),
        )
