"""A path tracer on Mitsuba's rays, compiled by Dr.Jit to one kernel for LLVM or CUDA."""

from dataclasses import dataclass
from typing import Any

import drjit as dr
import mitsuba as mi
import numpy as np

from gnc_core.camera import Pinhole
from inspection_scene.render_brdf import Brdf
from inspection_scene.render_geometry import CLEARANCE, Geometry, Hit, build_geometry
from inspection_scene.render_settings import RenderSettings
from inspection_scene.render_surfaces import Surface
from inspection_scene.render_view import View
from inspection_scene.sky import EARTHSHINE_SHAPE

_PATHS_PER_LAUNCH = 2**21
_MIN_INDIRECT_ROUGHNESS = 0.35
"""Blurs the glints that light other surfaces, which keeps their energy and stops most fireflies."""
_MAX_INDIRECT_RADIANCE = 2.0
"""Caps what one bounce may add to a path, which stops the rest."""


@dataclass
class _Launch:
    """A view as kernel arguments, so that no value is compiled in."""

    r_cam: Any
    R_target_cam: Any
    sun_target: Any
    sun_irradiance: Any
    R_map_target: Any
    earthshine: Any
    seed: Any
    first_pixel: Any


class CompiledTracer:
    """Records its kernel on the first frame and replays it for the rest."""

    def __init__(self, surfaces: list[Surface], pinhole: Pinhole, settings: RenderSettings) -> None:
        self._variant = mi.variant()
        self._geometry = build_geometry(surfaces)
        self._pinhole = pinhole
        self._pixels = pinhole.width_px * pinhole.height_px
        self._pixels_per_launch = count = min(self._pixels, _PATHS_PER_LAUNCH // settings.samples)
        self._replay = dr.freeze(
            lambda geometry, launch: _pixels(geometry, launch, pinhole, settings, count),
            auto_opaque=False,
        )

    def trace(self, view: View) -> np.ndarray:
        """Return the target's radiance and the share of each pixel it covers, as (H, W, 4)."""
        mi.set_variant(self._variant)  # Another renderer in this process may have changed it.
        launch = _Launch(
            mi.Vector3f(view.r_cam.tolist()),
            mi.Matrix3f(view.R_target_cam.tolist()),
            mi.Vector3f(view.sun_target.tolist()),
            mi.Float(view.sun_irradiance),
            mi.Matrix3f(view.earthshine.R_target_map.T.tolist()),
            mi.Float(view.earthshine.radiance.ravel()),
            mi.UInt32(view.seed),
            None,
        )
        runs = []
        for first in range(0, self._pixels, self._pixels_per_launch):
            launch.first_pixel = mi.UInt32(first)
            dr.make_opaque(launch)
            runs.append(np.stack([c.numpy() for c in self._replay(self._geometry, launch)], axis=1))
        frame = np.concatenate(runs)[: self._pixels]
        return frame.reshape(self._pinhole.height_px, self._pinhole.width_px, 4)


class _Sampler:
    """Pairs of uniform numbers, stratified over a pixel's paths: scrambled Hammersley points."""

    def __init__(self, pixel: Any, index: Any, count: int, seed: Any) -> None:
        self._key = mi.sample_tea_32(pixel, seed, 6)[0]
        self._index = index
        self._count = count

    def pair(self, dimension: int) -> tuple[Any, Any]:
        """Return the pair for one use. Different dimensions are independent."""
        first, second = mi.sample_tea_32(self._key, mi.UInt32(dimension), 6)
        index = (self._index + (first & 0xFFFF)) % self._count
        u = (mi.Float(index) + mi.Float(first >> 16) * 2**-16) / self._count
        return dr.minimum(u, 1 - 2**-24), mi.Float((dr.brev(index) ^ second) >> 8) * 2**-24


def _pixels(
    geometry: Geometry, launch: _Launch, pinhole: Pinhole, settings: RenderSettings, count: int
) -> list[Any]:
    """Return R, G, B and cover for a run of pixels."""
    path = dr.arange(mi.UInt32, count * settings.samples)
    pixel = launch.first_pixel + path // settings.samples
    sampler = _Sampler(pixel, path % settings.samples, settings.samples, launch.seed)
    u, v = sampler.pair(0)
    x = mi.Float(pixel % pinhole.width_px) + u - pinhole.width_px / 2
    y = mi.Float(pixel // pinhole.width_px) + v - pinhole.height_px / 2
    direction = dr.normalize(launch.R_target_cam @ mi.Vector3f(x, y, pinhole.focal_px))
    # Start at the bounding sphere, so that float32 places hits well from any range.
    origin = launch.r_cam + direction * dr.maximum(-dr.dot(launch.r_cam, direction) - 1.01, 0)
    hit = geometry.intersect(origin, direction, sampler.pair(1)[0], mi.Bool(True), coherent=True)

    def follow(hit: Hit, origin: Any, direction: Any, throughput: Any, depth: int) -> Any:
        """Return what this hit and later ones add to the path."""
        direct = depth == 1
        flat, normal = geometry.normals_at(hit, direction)
        color, roughness, metallic = geometry.material_at(hit, filtered=direct)
        if not direct:
            roughness = dr.maximum(roughness, _MIN_INDIRECT_ROUGHNESS)
        frame = mi.Frame3f(normal)
        brdf = Brdf(color, roughness, metallic, frame.to_local(-direction))
        origin = origin + hit.distance * direction + CLEARANCE * flat
        u_sun, u_bounce = sampler.pair(2 * depth + 1)

        to_sun = frame.to_local(launch.sun_target)
        lit = (to_sun.z > 0) & (dr.dot(flat, launch.sun_target) > 0) & (launch.sun_irradiance > 0)
        lit &= ~geometry.blocked(origin, launch.sun_target, u_sun, lit, coherent=direct)
        light = dr.select(lit, throughput * brdf.reflect(to_sun)[0] * launch.sun_irradiance, 0)
        if not direct:
            light *= dr.minimum(1, _MAX_INDIRECT_RADIANCE / dr.max(light))

        to_next = brdf.sample(*sampler.pair(2 * depth))
        value, density = brdf.reflect(to_next)
        direction = frame.to_world(to_next)
        going = (to_next.z > 0) & (dr.dot(flat, direction) > 0) & (density > 0)
        throughput = throughput * value / density
        earthshine = _earthshine(launch, direction, going)
        if depth == settings.bounces:
            going &= dr.max(earthshine) > 0
            going &= ~geometry.blocked(origin, direction, u_bounce, going, coherent=False)
            return light + dr.select(going, throughput * earthshine, 0)
        hit = geometry.intersect(origin, direction, u_bounce, going, coherent=False)
        return light + dr.if_stmt(
            (),
            going & dr.isfinite(hit.distance),
            lambda: follow(hit, origin, direction, throughput, depth + 1),
            lambda: dr.select(going, throughput * earthshine, 0),
        )

    covered = dr.isfinite(hit.distance)
    radiance = dr.if_stmt(
        (), covered, lambda: follow(hit, origin, direction, mi.Color3f(1), 1), lambda: mi.Color3f(0)
    )
    channels = [c / settings.samples for c in (*radiance, mi.Float(covered))]
    dr.eval(channels)
    # Unlike atomic adds to a film, these sums have one order on any number of threads.
    return [dr.block_sum(c, settings.samples, mode="evaluated") for c in channels]


def _earthshine(launch: _Launch, direction: Any, active: Any) -> Any:
    rows, columns = EARTHSHINE_SHAPE
    x, y, z = launch.R_map_target @ direction
    row = mi.UInt32(dr.safe_acos(y) * ((rows - 1) / dr.pi) + 0.5)
    column = mi.UInt32((dr.atan2(x, -z) * dr.inv_two_pi + 1) * columns) % columns
    return dr.gather(mi.Color3f, launch.earthshine, row * columns + column, active)
