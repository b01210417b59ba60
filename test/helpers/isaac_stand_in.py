"""Run as Isaac Sim's Python is. It runs the real worker, with a ray caster in place of RTX.

It knows the stage only through usd-core. $STAND_IN_FLAW names a way in which it misbehaves.
"""

import os
import runpy
import sys
from functools import cache
from types import SimpleNamespace as Namespace

import numpy as np
from pxr import Usd, UsdGeom, UsdLux

from inspection_scene.model import Material, Part, TargetModel
from inspection_scene.rays import RayCaster

FLAW = os.environ.get("STAND_IN_FLAW")
ALBEDOS = {"/World/Scene/Target": 0.4, "/World/Scene/Chaser": 0.4, "/World/Card": 1.0}
NOW = Usd.TimeCode.Default()
kit = Namespace(stage=None, camera=None, shape=None, frames=[None], settings={})


def to_world(path):
    return np.array(UsdGeom.Xformable.Get(kit.stage, path).ComputeLocalToWorldTransform(NOW))


@cache
def caster(body):
    parts = []
    for mesh in map(UsdGeom.Mesh, kit.stage.GetPrimAtPath(body).GetChildren()):
        faces = np.array(mesh.GetFaceVertexIndicesAttr().Get()).reshape(-1, 3)
        parts.append(Part("", "", Material(""), np.array(mesh.GetPointsAttr().Get()), faces))
    return RayCaster(TargetModel("", tuple(parts), ""))


def draw():
    """Return sRGB of matte bodies that shade only themselves, at an exposure of no round value."""
    frustum = UsdGeom.Camera.Get(kit.stage, kit.camera).GetCamera(NOW).frustum
    corner, right, up = np.array(frustum.ComputeCorners()[:3])
    v, u = ((np.indices(kit.shape).T + 0.5) / kit.shape).T.reshape(2, -1, 1)
    origins = corner + u * (right - corner) + (1 - v) * (up - corner)
    rays = origins - frustum.position
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    light = UsdLux.DistantLight.Get(kit.stage, "/World/Sun")
    nearest, level = np.full(len(rays), np.inf), np.zeros(len(rays))
    for body, albedo in ALBEDOS.items():
        if UsdGeom.Imageable.Get(kit.stage, body).ComputeVisibility() == "invisible":
            continue
        T = np.linalg.inv(to_world(body))
        scale = np.linalg.norm(T[0, :3])
        start, along = origins @ T[:3, :3] + T[3, :3], rays @ T[:3, :3] / scale
        sun = to_world("/World/Sun")[2, :3] @ T[:3, :3] / scale
        hits = caster(body).first_hit(start, along)
        seen = hits.distance_m / scale < nearest
        nearest[seen], normals = hits.distance_m[seen] / scale, hits.normal[seen]
        points = start[seen] + along[seen] * hits.distance_m[seen, None]
        lit = ~caster(body).blocked(points + normals * caster(body).offset_m, sun)
        direct = 7.3e-5 * light.GetIntensityAttr().Get() * (normals @ sun).clip(0) * lit
        level[seen] = albedo * (direct + 0.03 * (FLAW == "ambient"))
    if FLAW == "adapting":
        level /= 0.6 + 0.4 * level.mean()
    srgb = np.where(level < 0.0031308, 12.92 * level, 1.055 * level ** (1 / 2.4) - 0.055)
    return np.rint(255 * srgb.clip(0, 1)).astype(np.uint8).repeat(3).reshape(*kit.shape, 3)


def step(**_):
    if FLAW == "crash":
        raise RuntimeError("No RTX card was found.")
    kit.frames = [kit.frames[-1], draw()]


def open_stage(path):
    kit.stage = Usd.Stage.Open(path)
    return True, kit.stage


def camera_sensor(camera, resolution, annotators):
    def get_data(_annotator):
        frame = kit.frames[0 if FLAW == "late" else -1]
        return None if frame is None else Namespace(numpy=lambda: frame), {}

    kit.camera, kit.shape = camera, resolution
    return Namespace(get_data=get_data)


def simulation_app(config, experience):
    return Namespace(
        reset_render_settings=kit.settings.clear,
        set_setting=kit.settings.__setitem__,
        close=lambda exit_code: sys.exit(exit_code),
    )


if __name__ == "__main__":
    core = Namespace(orchestrator=Namespace(step=step, set_capture_on_play=bool))
    sys.modules |= {
        "isaacsim": Namespace(SimulationApp=simulation_app),
        "isaacsim.core.experimental.utils.stage": Namespace(
            open_stage=open_stage, is_stage_loading=bool
        ),
        "isaacsim.sensors.experimental.rtx": Namespace(
            RtxCamera=lambda path, **_: path, CameraSensor=camera_sensor
        ),
        "omni": Namespace(replicator=Namespace(core=core)),
        "omni.replicator.core": core,
    }
    os.environ["EXP_PATH"] = "apps"
    runpy.run_path(sys.argv[-1], run_name="__main__")
