"""Path-traced views of a target."""

from copy import copy
from typing import TypeVar

import numpy as np

from gnc_core.camera import Pinhole, Pose
from gnc_core.lighting import Lighting
from inspection_scene.model import TargetModel
from inspection_scene.render.compose import compose
from inspection_scene.render.earth_map import load_earth_map
from inspection_scene.render.settings import RenderSettings
from inspection_scene.render.sky import EARTHSHINE_SHAPE, Earthshine, Sky
from inspection_scene.render.surfaces import SUN_IRRADIANCE
from inspection_scene.render.variant import choose_variant
from inspection_scene.render.view import Layers, View

_SHAPE_SAMPLES = 4
_Renderer = TypeVar("_Renderer", bound="Renderer")


class Renderer:
    """Renders one target through one camera. The target stays put; camera and lights move."""

    def __init__(self, model: TargetModel, pinhole: Pinhole, settings: RenderSettings) -> None:
        self._earth_map = load_earth_map(settings.earth_texture) if settings.sky else None
        self._sky = Sky(self._earth_map, pinhole)
        self._radius_m = model.radius_m
        self._pinhole = pinhole
        self._settings = settings
        self.variant = choose_variant(settings.variant)
        """The Mitsuba variant in use."""

        # Importing Mitsuba loads LLVM, so it waits until choose_variant has picked the library.
        import mitsuba as mi

        from inspection_scene.render.compiled import CompiledTracer
        from inspection_scene.render.scalar import ScalarTracer

        mi.set_variant(self.variant)
        tracer = ScalarTracer if self.variant == "scalar_rgb" else CompiledTracer
        self._tracer = tracer(model, settings)

    def through(self: _Renderer, pinhole: Pinhole) -> _Renderer:
        """Return one for another camera, which costs next to nothing."""
        other = copy(self)
        other._pinhole, other._sky = pinhole, Sky(self._earth_map, pinhole)
        return other

    def radiance(
        self, r_cam_target_m: np.ndarray, R_target_cam: np.ndarray, lighting: Lighting, seed: int
    ) -> np.ndarray:
        """Return float32 linear RGB of shape (H, W, 3), which depends on the arguments alone.

        A white matte plate that faces the full Sun reads 0.9.
        """
        frame = self._sky.backdrop(r_cam_target_m, R_target_cam, lighting)
        view = self.view(r_cam_target_m, R_target_cam, lighting, seed)
        if view.sun_irradiance > 0 or view.earthshine.radiance.any() or frame.any():
            compose(frame, self._tracer.trace(view), view.bounced_samples, self._pinhole.focal_px)
        return frame

    def shapes(self, pose: Pose) -> Layers:
        """Return the target's outline, normals, distances and colours, with no light."""
        return self.sunlit(pose, np.eye(3)[0], 0.0)

    def sunlit(self, pose: Pose, sun_target: np.ndarray, share: float = 1.0) -> Layers:
        """Return those with direct sunlight alone."""
        dark = Earthshine(np.eye(3), np.zeros((*EARTHSHINE_SHAPE, 3), np.float32))
        light = sun_target, share * SUN_IRRADIANCE, dark
        view = View(self._pinhole, pose[0] / self._radius_m, pose[1], *light, 0, _SHAPE_SAMPLES, 0)
        return self._tracer.trace(view)

    def view(
        self, r_cam_target_m: np.ndarray, R_target_cam: np.ndarray, lighting: Lighting, seed: int
    ) -> View:
        """Return the arguments of `radiance` as a tracer takes them."""
        return View(
            pinhole=self._pinhole,
            r_cam=r_cam_target_m / self._radius_m,
            R_target_cam=R_target_cam,
            sun_target=lighting.sun_target,
            sun_irradiance=SUN_IRRADIANCE * float(lighting.sun_fraction),
            earthshine=self._sky.earthshine(lighting),
            # Mixed, because Mitsuba gives neighbouring seeds overlapping streams.
            seed=int(np.random.SeedSequence(seed).generate_state(1)[0]),
            samples=self._settings.samples,
            bounced_samples=self._settings.bounced_samples,
        )
