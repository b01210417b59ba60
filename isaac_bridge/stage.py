"""The mission as a USD stage, and the attribute values that pose it for one frame.

The stage's frame is the target's, so that single precision is finest where the camera looks.
"""

from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdLux

from gnc_core.camera import Camera
from gnc_core.lighting import Lighting
from gnc_core.orbits import earth
from inspection_scene.craft.chaser import chaser_parts
from inspection_scene.craft.gateway.shapes import revolve
from inspection_scene.craft.write_usd import Types, new_stage, write_material, write_mesh
from inspection_scene.model import Material, Part, TargetModel
from inspection_scene.rays import tangent_frames
from inspection_scene.render.earth_map import load_earth_map
from inspection_scene.render.sensor import srgb_from_linear
from inspection_scene.render.settings import RenderSettings
from inspection_scene.render.sky import MOON_ALBEDO, MOON_RADIUS_M

SCENE, CARD, SUN = "/World/Scene", "/World/Card", "/World/Sun"
TARGET, CHASER, EARTH, MOON = (f"{SCENE}/{name}" for name in ("Target", "Chaser", "Earth", "Moon"))
CAMERA = "/World/Camera"
Values = dict[str, Any]
"""Values by attribute path, as JSON holds them. A list is a 4x4 matrix."""

_APERTURE = 0.2
"""20 mm, in USD's tenths of a unit. Only its ratio to the focal length matters."""
_FAR_M = 1e9
_SUN_DIAMETER_DEG = 0.53
_R_CAM_USD = np.diag([1.0, -1.0, -1.0])
"""A USD camera looks along -z, with y up."""


def write_stage(
    path: Path, model: TargetModel, camera: Camera, chaser_radius_m: float, settings: RenderSettings
) -> None:
    """Author the stage at path, with its textures beside it. The Sun is its only light."""
    stage, chaser = new_stage("/World"), chaser_parts(chaser_radius_m)
    UsdGeom.Xform.Define(stage, SCENE)
    bodies = {TARGET: model.parts, CHASER: chaser, CARD: (_card(),), EARTH: (), MOON: ()}
    if settings.sky:
        albedo = srgb_from_linear(load_earth_map(settings.earth_texture))
        bodies[EARTH] = (_globe(earth.RADIUS_M, _matte((1.0, 1.0, 1.0), albedo)),)
        bodies[MOON] = (_globe(MOON_RADIUS_M, _matte(MOON_ALBEDO)),)
    materials = dict.fromkeys(part.material for parts in bodies.values() for part in parts)
    looks = {
        material: write_material(stage, f"/World/Looks/look{i}", material, path.parent)
        for i, material in enumerate(materials)
    }
    for body, parts in bodies.items():
        UsdGeom.Xform.Define(stage, body).AddTransformOp().Set(Gf.Matrix4d(1))
        for i, part in enumerate(parts):
            uv = np.zeros_like(part.vertices_m[:, :2]) if part.uv is None else part.uv
            arrays = part.vertices_m, part.faces, part.normals, np.c_[uv[:, 0], 1 - uv[:, 1]]
            mesh = write_mesh(stage, f"{body}/part{i}", looks[part.material], *arrays)
            mesh.GetPrim().SetDisplayName(part.path)
            if body in (EARTH, MOON):  # An eclipse is already in the Sun's intensity.
                UsdGeom.PrimvarsAPI(mesh).CreatePrimvar("doNotCastShadows", Types.Bool).Set(True)
    UsdGeom.Imageable.Get(stage, CARD).MakeInvisible()
    sun = UsdLux.DistantLight.Define(stage, SUN)
    sun.CreateAngleAttr(_SUN_DIAMETER_DEG)
    sun.AddTransformOp().Set(Gf.Matrix4d(1))
    # The chaser's shape is only a likeness, so the camera must not see it from wherever it sits.
    corners_m = np.concatenate([part.vertices_m for part in chaser]) - camera.r_cam_chaser_m
    near_m = max(1.001 * (corners_m @ camera.boresight_chaser).max(), chaser_radius_m / 100)
    _write_camera(stage, camera, float(near_m))
    stage.GetRootLayer().Export(str(path))


def scene_values(
    camera: Camera,
    r_cam_target_m: np.ndarray,
    R_target_cam: np.ndarray,
    lighting: Lighting,
    full_sun: float,
) -> Values:
    """Return the values that show the mission, given the intensity of the uncovered Sun."""
    R_target_chaser = R_target_cam @ camera.R_chaser_cam.as_matrix().T
    r_chaser_m = r_cam_target_m - R_target_chaser @ camera.r_cam_chaser_m
    return {
        **_showing(SCENE, lighting.sun_target, full_sun * lighting.sun_fraction),
        **_placed(CAMERA, R_target_cam @ _R_CAM_USD, r_cam_target_m),
        **_placed(CHASER, R_target_chaser, r_chaser_m),
        **_placed(EARTH, lighting.R_target_earth, lighting.r_earth_target_m),
        **_placed(MOON, np.eye(3), lighting.r_moon_target_m),
    }


def card_values(r_cam_m: np.ndarray, side_m: float, intensity: float) -> Values:
    """Return the values that show only a white card, centred on a point in the camera's frame.

    It is square to the camera's axis, and the Sun is behind the camera.
    """
    return {
        **_showing(CARD, np.array([0.0, 0.0, -1.0]), intensity),
        **_placed(CAMERA, _R_CAM_USD, np.zeros(3)),
        **_placed(CARD, side_m * _R_CAM_USD, r_cam_m),
    }


def _showing(shown: str, to_sun: np.ndarray, intensity: float) -> Values:
    x, y = tangent_frames(to_sun[None])[0, :2]
    return {
        **{f"{p}.visibility": "inherited" if p == shown else "invisible" for p in (SCENE, CARD)},
        **_placed(SUN, np.column_stack([x, y, to_sun]), np.zeros(3)),  # It shines along its -z.
        f"{SUN}.inputs:intensity": float(intensity),
    }


def _placed(path: str, R: np.ndarray, r_m: np.ndarray) -> Values:
    """USD multiplies row vectors, so its matrices are the transposes of ours."""
    return {f"{path}.xformOp:transform": np.c_[np.vstack([R.T, r_m]), [0, 0, 0, 1]].tolist()}


def _write_camera(stage: Usd.Stage, camera: Camera, near_m: float) -> None:
    usd, pinhole = UsdGeom.Camera.Define(stage, CAMERA), camera.pinhole
    usd.AddTransformOp().Set(Gf.Matrix4d(1))
    usd.CreateHorizontalApertureAttr(_APERTURE)
    usd.CreateVerticalApertureAttr(_APERTURE * pinhole.height_px / pinhole.width_px)
    usd.CreateFocalLengthAttr(_APERTURE * pinhole.focal_px / pinhole.width_px)
    usd.CreateClippingRangeAttr((near_m, _FAR_M))
    prim = usd.GetPrim()
    for schema in ("OmniRtxCameraAutoExposureAPI_1", "OmniRtxCameraExposureAPI_1"):
        prim.AddAppliedSchema(schema)
    prim.CreateAttribute("omni:rtx:autoExposure:enabled", Types.Bool).Set(False)
    exposure = {
        "exposure:time": 0.02,
        "exposure:fStop": 5.0,
        "exposure:iso": 100.0,
        "exposure:responsivity": 1.0,
    }
    for name, value in exposure.items():
        prim.CreateAttribute(name, Types.Float).Set(value)


def _matte(color: tuple[float, float, float], texture: np.ndarray | None = None) -> Material:
    return Material("matte", color, roughness=1.0, color_texture=texture)


def _card() -> Part:
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], np.float32) / 2
    return Part("card", "", _matte((1.0, 1.0, 1.0)), corners, np.array([[0, 1, 2], [0, 2, 3]]))


def _globe(radius_m: float, material: Material) -> Part:
    """Return a sphere whose map has north up, and the meridian of +x in its middle."""
    segments, latitude = 256, np.linspace(-np.pi / 2, np.pi / 2, 129)
    ball = revolve(np.c_[np.cos(latitude), np.sin(latitude)], segments)
    points = ball.vertices_m * [-1, -1, 1]  # The seam moves to the date line.
    uv = np.c_[ball.uv_m[:, 0] / (2 * np.pi), np.arccos(points[:, 2].clip(-1, 1)) / np.pi]
    return Part("globe", "", material, radius_m * points, ball.faces, points, uv)
