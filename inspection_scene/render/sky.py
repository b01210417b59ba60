"""The Earth and Moon, as Lambert spheres: a backdrop, and the earthshine on the target."""

import math
from dataclasses import dataclass

import numpy as np

from gnc_core.camera import Pinhole
from gnc_core.lighting import Lighting
from gnc_core.orbits import earth
from gnc_core.storage.compiled import compiled
from inspection_scene.render.surfaces import SUN_IRRADIANCE

MOON_RADIUS_M = 1737400.0
MOON_ALBEDO = (0.19, 0.18, 0.165)
"""A Lambert sphere of albedo 0.18 has the Moon's geometric albedo of 0.12."""
EARTHSHINE_SHAPE = (49, 32)

_MOON_MAP = np.full((1, 1, 3), MOON_ALBEDO, np.float32)
_MIN_EARTHSHINE_SIN = 0.6
"""A smaller Earth is widened to 37 degrees of radius and dimmed, so that paths find it."""


@dataclass(frozen=True, eq=False)
class Earthshine:
    """The radiance around the target, without the Sun."""

    R_target_map: np.ndarray
    """The map's axes. Its y axis points at the Earth."""
    radiance: np.ndarray
    """float32 of shape (*EARTHSHINE_SHAPE, 3). Rows run evenly from +y to -y, both included.
    Columns divide the azimuth atan2(x, -z) from 0 to 2 pi."""


class Sky:
    """What surrounds the target. Without a map of the Earth's albedo, it is empty."""

    def __init__(self, earth_map: np.ndarray | None, pinhole: Pinhole) -> None:
        self._earth_map = earth_map
        self._pinhole = pinhole

    def backdrop(
        self, r_cam_target_m: np.ndarray, R_target_cam: np.ndarray, lighting: Lighting
    ) -> np.ndarray:
        """Return the frame that the camera would see with no target, of shape (H, W, 3)."""
        frame = np.zeros((self._pinhole.height_px, self._pinhole.width_px, 3), np.float32)
        if self._earth_map is not None:
            R_earth_target = lighting.R_target_earth.T
            for r_target_m, radius_m, albedo in [
                (lighting.r_moon_target_m, MOON_RADIUS_M, _MOON_MAP),
                (lighting.r_earth_target_m, earth.RADIUS_M, self._earth_map),
            ]:
                _paint_sphere(
                    frame,
                    float(self._pinhole.focal_px),
                    R_earth_target @ R_target_cam,
                    R_earth_target @ (r_target_m - r_cam_target_m) / radius_m,
                    R_earth_target @ lighting.sun_target,
                    albedo,
                )
        return frame

    def earthshine(self, lighting: Lighting) -> Earthshine:
        """Return the Earth as the target sees it.

        A sphere of angular radius rho and radiance L gives a plate pi L sin^2(rho) cos(tilt)
        while all of it is above the plate's horizon. Widening keeps L sin^2(rho). It lowers the
        disc's contrast in step, which keeps the direction that the light comes from on average.
        """
        radiance = np.zeros((*EARTHSHINE_SHAPE, 3), np.float32)
        if self._earth_map is None:
            return Earthshine(np.eye(3), radiance)
        distance = float(np.linalg.norm(lighting.r_earth_target_m)) / earth.RADIUS_M
        y = lighting.r_earth_target_m / (distance * earth.RADIUS_M)
        x = np.eye(3)[np.abs(y).argmin()]
        x = (x - x @ y * y) / math.sqrt(1 - (x @ y) ** 2)
        R_target_map = np.column_stack([x, y, np.cross(x, y)])
        R_earth_target = lighting.R_target_earth.T
        _paint_earthshine(
            radiance,
            R_earth_target @ R_target_map,
            distance,
            R_earth_target @ lighting.sun_target,
            self._earth_map,
        )
        return Earthshine(R_target_map, radiance)


_Vector = tuple[float, float, float]
_inline = compiled(inline="always", fastmath=True, error_model="numpy")
_compile = compiled(fastmath=True, error_model="numpy")


@_inline
def _turn(R: np.ndarray, x: float, y: float, z: float) -> _Vector:
    return (
        R[0, 0] * x + R[0, 1] * y + R[0, 2] * z,
        R[1, 0] * x + R[1, 1] * y + R[1, 2] * z,
        R[2, 0] * x + R[2, 1] * y + R[2, 2] * z,
    )


@_inline
def _dot(a: _Vector, b: _Vector | np.ndarray) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_inline
def _half_turns(y: float, x: float) -> float:
    """Return atan2(y, x) / pi, to 4e-6, several times quicker than the C library does."""
    t = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-30)
    s = t * t
    angle = t * (0.999866 + s * (-0.3302995 + s * (0.180141 + s * (-0.085133 + s * 0.0208351))))
    angle = 0.5 - angle / math.pi if abs(y) > abs(x) else angle / math.pi
    return math.copysign(1 - angle if x < 0 else angle, y)


@_inline
def _shade(ray: _Vector, centre: _Vector, sun: _Vector | np.ndarray, albedo: np.ndarray) -> _Vector:
    """Return the radiance along a unit ray that meets a unit sphere, in the sphere's own axes."""
    along = _dot(ray, centre)
    t = along - math.sqrt(max(1 + along**2 - _dot(centre, centre), 0.0))
    x, y, z = t * ray[0] - centre[0], t * ray[1] - centre[1], t * ray[2] - centre[2]
    light = _dot((x, y, z), sun) * SUN_IRRADIANCE / math.pi
    if light <= 0:
        return 0.0, 0.0, 0.0
    rows, columns = albedo.shape[:2]
    v = min(max(_half_turns(math.sqrt(x * x + y * y), z) * rows - 0.5, 0.0), rows - 1.0)
    u = (_half_turns(y, x) + 1) * columns / 2 + 0.5
    top, after = int(v), int(u)
    bottom = min(top + 1, rows - 1)
    left, right = after - 1, after if after < columns else 0  # Column -1 is the last.
    down, across = v - top, u - int(u)

    def channel(c: int) -> float:
        upper = albedo[top, left, c] * (1 - across) + albedo[top, right, c] * across
        lower = albedo[bottom, left, c] * (1 - across) + albedo[bottom, right, c] * across
        return light * (upper + down * (lower - upper))

    return channel(0), channel(1), channel(2)


@_compile
def _paint_sphere(
    frame: np.ndarray,
    focal_px: float,
    R_body_cam: np.ndarray,
    r_centre: np.ndarray,
    sun: np.ndarray,
    albedo: np.ndarray,
) -> None:
    """Draw a unit sphere over the frame, with its limb anti-aliased."""
    height, width = frame.shape[:2]
    centre, sunward = (r_centre[0], r_centre[1], r_centre[2]), (sun[0], sun[1], sun[2])
    distance = math.sqrt(_dot(centre, centre))
    radius_rad = math.asin(min(1 / distance, 1.0))
    reach_rad = radius_rad + math.atan(math.hypot(width, height) / 2 / focal_px)
    if _dot(centre, R_body_cam[:, 2]) < distance * math.cos(min(reach_rad, math.pi)):
        return
    outer = distance * math.cos(radius_rad + 0.5 / focal_px)
    inner = distance * math.cos(max(radius_rad - 0.5 / focal_px, 0.0))
    for row in range(height):
        for column in range(width):
            x, y = column - (width - 1) / 2, row - (height - 1) / 2
            scale = 1 / math.sqrt(x * x + y * y + focal_px**2)
            ray = _turn(R_body_cam, x * scale, y * scale, focal_px * scale)
            cover = min((_dot(ray, centre) - outer) / (inner - outer), 1.0)
            if cover > 0:
                red, green, blue = _shade(ray, centre, sunward, albedo)
                frame[row, column, 0] += cover * (red - frame[row, column, 0])
                frame[row, column, 1] += cover * (green - frame[row, column, 1])
                frame[row, column, 2] += cover * (blue - frame[row, column, 2])


@_compile
def _paint_earthshine(
    radiance: np.ndarray,
    R_earth_map: np.ndarray,
    distance: float,
    sun: np.ndarray,
    albedo: np.ndarray,
) -> None:
    rows, columns = radiance.shape[:2]
    centre = _turn(R_earth_map, 0.0, distance, 0.0)
    sin_true = min(1 / distance, 1.0)
    sin_wide = max(sin_true, _MIN_EARTHSHINE_SIN)
    step_rad, limb_rad = math.pi / (rows - 1), math.asin(sin_wide)
    shrink = sin_true / sin_wide
    disc_rows = int(limb_rad / step_rad + 1.5)
    cover = np.minimum(limb_rad / step_rad + 0.5 - np.arange(disc_rows), 1.0)
    mean, total = np.zeros(3), 0.0
    for row in range(disc_rows):
        angle_rad = min(row * step_rad, limb_rad - step_rad / 4)
        sin, weight = math.sin(angle_rad) * shrink, math.sin(2 * angle_rad)
        weight *= cover[row]
        for column in range(columns):
            azimuth = 2 * math.pi * (column + 0.5) / columns
            x, z = sin * math.sin(azimuth), -sin * math.cos(azimuth)
            color = _shade(_turn(R_earth_map, x, math.sqrt(1 - sin**2), z), centre, sun, albedo)
            total += weight
            for c in range(3):
                radiance[row, column, c] = color[c]
                mean[c] += weight * color[c]
    for row in range(disc_rows):
        scale = cover[row] * shrink**2
        radiance[row] = scale * (shrink * radiance[row] + (1 - shrink) * mean / total)
