"""A path tracer on Mitsuba's rays, compiled by Dr.Jit to one kernel for LLVM or CUDA."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import drjit as dr
import mitsuba as mi
import numpy as np

from inspection_scene.model import TargetModel
from inspection_scene.render.brdf import Brdf
from inspection_scene.render.geometry import CLEARANCE, Geometry, Hit, build_geometry
from inspection_scene.render.settings import RenderSettings
from inspection_scene.render.sky import EARTHSHINE_SHAPE
from inspection_scene.render.surfaces import build_surfaces
from inspection_scene.render.view import Layers, View

_MIN_BOUNCED_ROUGHNESS = 0.35
"""Blurs the glints that light other surfaces, which keeps their energy and stops most fireflies."""
_MAX_BOUNCED_RADIANCE = 2.0
"""Caps what one bounce may add to a path, which stops the rest."""
_PLANES = 16


@dataclass
class _Launch:
    """A view as kernel arguments, so that no value is compiled in."""

    width_px: Any
    height_px: Any
    focal_px: Any
    r_cam: Any
    R_target_cam: Any
    sun_target: Any
    sun_irradiance: Any
    R_map_target: Any
    earthshine: Any
    seed: Any
    samples: Any
    bounced_samples: Any
    sun_across: Any
    sun_along: Any


@dataclass
class _Point:
    """Where a path meets the target."""

    origin: Any
    """Where its next rays start."""
    flat: Any
    """The face's own normal."""
    frame: Any
    """The shading axes."""
    brdf: Brdf
    material_id: Any


class CompiledTracer:
    """Records its kernel on the first frames and replays it for the rest."""

    def __init__(self, model: TargetModel, settings: RenderSettings) -> None:
        self._variant = mi.variant()
        self._geometry = build_geometry(build_surfaces(model))
        self._order = lru_cache(8)(lambda *size: mi.UInt32(_tile_order(*size)))
        self._replay = dr.freeze(
            lambda geometry, launch, order, planes: _Paths(
                geometry, launch, order, settings.bounces
            ).run(planes),
            auto_opaque=False,
        )

    def trace(self, view: View) -> Layers:
        """Trace a frame."""
        mi.set_variant(self._variant)  # Another renderer in this process may have changed it.
        size = height, width = view.pinhole.height_px, view.pinhole.width_px
        launch = _Launch(
            mi.UInt32(width),
            mi.UInt32(height),
            mi.Float(view.pinhole.focal_px),
            mi.Vector3f(view.r_cam.tolist()),
            mi.Matrix3f(view.R_target_cam.tolist()),
            mi.Vector3f(view.sun_target.tolist()),
            mi.Float(view.sun_irradiance),
            mi.Matrix3f(view.earthshine.R_target_map.T.tolist()),
            mi.Float(view.earthshine.radiance.ravel()),
            *map(mi.UInt32, (view.seed, view.samples, view.bounced_samples)),
            *map(mi.Vector3f, view.sun_spread.tolist()),
        )
        dr.make_opaque(launch)
        room = dr.empty(mi.Float, _PLANES * height * width)
        planes = self._replay(self._geometry, launch, self._order(*size), room)
        planes = planes.numpy().reshape(_PLANES, *size)
        return Layers(planes[:3], planes[3:6], planes[6:9], planes[9:12], *planes[12:])


def _tile_order(height: int, width: int) -> np.ndarray:
    """Return the pixels by 4x4 tiles, whose rays stay together, in bands dealt to the threads."""
    row, column = np.indices((height, width)).reshape(2, -1) // 4
    return np.argsort((row % 4 * height + row) * width + column, kind="stable").astype(np.uint32)


class _Paths:
    """The kernel. One lane sums one pixel's paths in turn, so threads cannot change the result."""

    def __init__(self, geometry: Geometry, launch: _Launch, pixel: Any, bounces: int) -> None:
        self._geometry = geometry
        self._launch = launch
        self._pixel = pixel
        self._bounces, self._samples = bounces, mi.Float(launch.samples)
        self._column, self._row = pixel % launch.width_px, pixel // launch.width_px
        self._key = mi.sample_tea_32(pixel, launch.seed, 6)[0]

    def run(self, planes: Any) -> Any:
        """Fill in and return the planes of `Layers`, one after another."""
        _, sums = dr.while_loop(
            (dr.zeros(mi.UInt32, dr.width(self._pixel)), [mi.Float(0) for _ in range(_PLANES)]),
            lambda index, _: index < self._launch.samples,
            lambda index, sums: (
                index + 1,
                [total + value for total, value in zip(sums, self._sample(index), strict=True)],
            ),
        )
        pixels = self._launch.width_px * self._launch.height_px
        for plane, total in enumerate(sums):
            index = plane * pixels + self._pixel
            dr.scatter(planes, total / self._samples, index, mode=dr.ReduceMode.Permute)
        return planes

    def _sample(self, index: Any) -> list[Any]:
        launch = self._launch
        u, v = self._stratified(index, 0)
        x = mi.Float(self._column) + u - mi.Float(launch.width_px) / 2
        y = mi.Float(self._row) + v - mi.Float(launch.height_px) / 2
        direction = dr.normalize(launch.R_target_cam @ mi.Vector3f(x, y, launch.focal_px))
        # Start at the bounding sphere, so that float32 places hits well from any range.
        skipped = dr.maximum(-dr.dot(launch.r_cam, direction) - 1.01, 0)
        origin = launch.r_cam + direction * skipped
        u_eye, u_sun = self._stratified(index, 1)
        hit = self._geometry.intersect(origin, direction, u_eye, mi.Bool(True), coherent=True)

        def shade() -> list[Any]:
            point = self._point(hit, origin, direction, seen=True)
            bouncing = mi.Float(launch.bounced_samples)
            bounced = dr.if_stmt(
                (),
                index < launch.bounced_samples,
                lambda: self._bounce(point, mi.Color3f(1), index, 1) / bouncing,
                lambda: mi.Color3f(0),
            )
            sin, cos = dr.sincos(dr.two_pi * u_eye)
            sun = launch.sun_target + cos * launch.sun_across + sin * launch.sun_along
            sunlight = self._sunlight(point, sun, u_sun, coherent=True)
            return [
                *sunlight,
                *(bounced * self._samples),
                *point.brdf.color,
                *point.frame.n,
                skipped + hit.distance,
                mi.Float(1),
                dr.square(dr.sum(sunlight) / 3),
                dr.select(index == 0, mi.Float(point.material_id + 1) * self._samples, 0),
            ]

        return dr.if_stmt(
            (), dr.isfinite(hit.distance), shade, lambda: [mi.Float(0) for _ in range(_PLANES)]
        )

    def _point(self, hit: Hit, origin: Any, direction: Any, seen: bool) -> _Point:
        flat, normal = self._geometry.normals_at(hit, direction)
        color, roughness, metallic, material_id = self._geometry.material_at(hit, filtered=seen)
        if not seen:
            roughness = dr.maximum(roughness, _MIN_BOUNCED_ROUGHNESS)
        frame = mi.Frame3f(normal)
        brdf = Brdf(color, roughness, metallic, frame.to_local(-direction))
        origin = origin + hit.distance * direction + CLEARANCE * flat
        return _Point(origin, flat, frame, brdf, material_id)

    def _sunlight(self, point: _Point, sun: Any, u: Any, coherent: bool) -> Any:
        to_sun, irradiance = point.frame.to_local(sun), self._launch.sun_irradiance
        lit = (to_sun.z > 0) & (dr.dot(point.flat, sun) > 0) & (irradiance > 0)
        lit &= ~self._geometry.blocked(point.origin, sun, u, lit, coherent)
        return dr.select(lit, point.brdf.reflect(to_sun)[0] * irradiance, 0)

    def _bounce(self, point: _Point, throughput: Any, index: Any, depth: int) -> Any:
        """Return the light that reaches a path's point from anywhere but the Sun."""
        pair = self._dithered(index) if depth == 1 else self._independent(index, 2 * depth)
        to_next = point.brdf.sample(*pair)
        value, density = point.brdf.reflect(to_next)
        throughput = throughput * value / density
        direction = point.frame.to_world(to_next)
        going = (to_next.z > 0) & (dr.dot(point.flat, direction) > 0) & (density > 0)
        earthshine = dr.select(going, throughput * self._earthshine(direction, going), 0)
        u_ray, u_sun = self._independent(index, 2 * depth + 1)
        if depth == self._bounces:
            going &= dr.max(earthshine) > 0
            blocked = self._geometry.blocked(point.origin, direction, u_ray, going, coherent=False)
            return dr.select(blocked, 0, earthshine)
        hit = self._geometry.intersect(point.origin, direction, u_ray, going, coherent=False)

        def shade() -> Any:
            next_point = self._point(hit, point.origin, direction, seen=False)
            sun = self._launch.sun_target
            light = throughput * self._sunlight(next_point, sun, u_sun, coherent=False)
            light *= dr.minimum(1, _MAX_BOUNCED_RADIANCE / dr.max(light))
            return light + self._bounce(next_point, throughput, index, depth + 1)

        return dr.if_stmt((), going & dr.isfinite(hit.distance), shade, lambda: earthshine)

    def _earthshine(self, direction: Any, active: Any) -> Any:
        rows, columns = EARTHSHINE_SHAPE
        x, y, z = self._launch.R_map_target @ direction
        row = mi.UInt32(dr.safe_acos(y) * ((rows - 1) / dr.pi) + 0.5)
        column = mi.UInt32((dr.atan2(x, -z) * dr.inv_two_pi + 1) * columns) % columns
        return dr.gather(mi.Color3f, self._launch.earthshine, row * columns + column, active)

    def _stratified(self, index: Any, use: int) -> tuple[Any, Any]:
        """Return two uniform numbers, spread over a pixel's paths: scrambled Hammersley points."""
        first, second = mi.sample_tea_32(self._key, mi.UInt32(use), 4)
        index = (index + (first & 0xFFFF)) % self._launch.samples
        u = (mi.Float(index) + _uniform(first)) / self._samples
        return dr.minimum(u, 1 - 2**-24), _uniform(dr.brev(index) ^ second)

    def _dithered(self, index: Any) -> tuple[Any, Any]:
        """Return two that are also spread over nearby pixels, which the filter will average.

        Any 7x7 pixels take one unbroken run of the plastic number's additive sequence.
        """
        step = (self._column + 7 * self._row) * self._launch.bounced_samples + index
        first, second = mi.sample_tea_32(self._launch.seed, mi.UInt32(0), 4)
        return _uniform(first + step * 3242174889), _uniform(second + step * 2447445414)

    def _independent(self, index: Any, use: int) -> tuple[Any, Any]:
        first, second = mi.sample_tea_32(self._key, (index << 8) + use, 6)
        return _uniform(first), _uniform(second)


def _uniform(bits: Any) -> Any:
    return mi.Float(bits >> 8) * 2**-24
