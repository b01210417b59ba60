"""Mitsuba's own path tracer, for machines on which Dr.Jit cannot compile."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import mitsuba as mi
import numpy as np

from gnc_core.camera import Pinhole
from gnc_core.rotations import unit
from inspection_scene.model import TargetModel
from inspection_scene.rays import RayCaster
from inspection_scene.render.settings import RenderSettings
from inspection_scene.render.sky import EARTHSHINE_SHAPE
from inspection_scene.render.surfaces import Surface, build_surfaces
from inspection_scene.render.view import Layers, View
from inspection_scene.surface.finish import finish_at

_WITHIN_PX = np.array([[-3, -1], [1, -3], [3, 1], [-1, 3]]) / 8


class ScalarTracer:
    """Stock plug-ins only, which also makes it an independent check on the compiled tracer."""

    def __init__(self, model: TargetModel, settings: RenderSettings) -> None:
        surfaces = build_surfaces(model)
        self._model, self._caster = model, RayCaster(model)
        mi.set_log_level(mi.LogLevel.Error)  # It warns about normals that are then replaced.
        self._scene = mi.load_dict(describe_scene(surfaces), parallel=False)
        self._params = mi.traverse(self._scene)
        self._camera = lru_cache(8)(lambda *camera: mi.load_dict(describe_camera(*camera)))
        self._depth = _integrator("depth")
        if all(surface.opaque for surface in surfaces):
            self._once = _integrator("direct", emitter_samples=1, bsdf_samples=0)
            self._whole = _integrator("path", max_depth=settings.bounces + 1)
        else:
            # Only volpath lets sunlight through. It counts first-bounce earthshine as sunlight.
            self._once = _integrator("volpath", max_depth=2)
            self._whole = _integrator("volpath", max_depth=settings.bounces + 1)

    def trace(self, view: View) -> Layers:
        """Trace a frame."""
        mi.set_variant("scalar_rgb")  # Another renderer in this process may have changed it.
        if view.sun_spread_rad:
            turns = 2 * np.pi * np.arange(view.samples) / view.samples
            suns = unit(view.sun_target + np.c_[np.cos(turns), np.sin(turns)] @ view.sun_spread)
            moved = (replace(view, sun_target=s, seed=view.seed ^ k) for k, s in enumerate(suns))
            passes = np.array([self._render(self._once, each, 1) for each in moved])
        else:
            passes = self._render(self._once, view, view.samples)[None]
        sunlight, cover = passes[:, :3].mean(axis=0), passes[:, 3].mean(axis=0)
        bounced = np.zeros_like(sunlight)
        if few := view.bounced_samples:
            # With one seed both passes shoot the same rays, so the sunlight cancels.
            whole, once = (self._render(kind, view, few) for kind in (self._whole, self._once))
            bounced = whole[:3] - once[:3]
        color, normal, material = self._guides(view, cover)
        depth = self._render(self._depth, view, view.samples)[0]
        squared = np.mean(passes[:, :3].mean(axis=1) ** 2, axis=0)
        return Layers(sunlight, bounced, color, normal, depth, cover, squared, material)

    def _render(self, integrator: Any, view: View, samples: int) -> np.ndarray:
        """Return the planes R, G, B and cover."""
        move_camera(camera := self._camera(view.pinhole, samples), view)
        move_lights(self._params, view)
        rgba = np.array(integrator.render(self._scene, camera, seed=view.seed))
        return rgba.transpose(2, 0, 1).copy()

    def _guides(self, view: View, cover: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return colour, normal and material, by our own rays, as Mitsuba's `aov` is slow here."""
        row, column = cover.nonzero()
        rays = view.pinhole.directions(np.c_[column, row][:, None] + _WITHIN_PX).reshape(-1, 3)
        rays, r_cam_m = rays @ view.R_target_cam.T, view.r_cam * self._model.radius_m
        hits = self._caster.first_hit(r_cam_m, rays)
        r_m = r_cam_m + np.where(hits.part_id < 0, 0, hits.distance_m)[:, None] * rays
        found = np.c_[finish_at(self._model, hits.part_id, hits.face_id, r_m)[0], hits.normal]
        planes = np.zeros((7, *cover.shape), np.float32)
        planes[:6, row, column] = found.reshape(-1, len(_WITHIN_PX), 6).mean(axis=1).T
        first_part = hits.part_id[:: len(_WITHIN_PX)]
        planes[6, row, column] = np.append(self._model.material_of_part + 1, 0)[first_part]
        return planes[:3], planes[3:6], planes[6]


def describe_scene(surfaces: list[Surface]) -> dict[str, Any]:
    """Return the target and its lights as Mitsuba's dictionary."""
    return {
        "type": "scene",
        "sun": {"type": "directional", "irradiance": {"type": "uniform", "value": 1.0}},
        "earth": {
            **_bitmap(np.ones((*EARTHSHINE_SHAPE, 3))),
            "type": "envmap",
            "sampling_weight": 0.0,  # Every shadow ray goes to the Sun; bounces find the Earth.
        },
        **{f"surface{index}": _mesh(surface) for index, surface in enumerate(surfaces)},
    }


def describe_camera(pinhole: Pinhole, samples: int) -> dict[str, Any]:
    """Return the camera as Mitsuba's dictionary."""
    square = math.isqrt(samples) ** 2 == samples
    return {
        "type": "perspective",
        "fov": math.degrees(2 * math.atan(pinhole.width_px / 2 / pinhole.focal_px)),
        "near_clip": 1e-4,
        "far_clip": 1e7,
        "sampler": {"type": "multijitter" if square else "independent", "sample_count": samples},
        "film": {
            "type": "hdrfilm",
            "width": pinhole.width_px,
            "height": pinhole.height_px,
            "pixel_format": "rgba",
            "rfilter": {"type": "box"},
        },
    }


def move_camera(camera: Any, view: View) -> None:
    """Put a Mitsuba camera, whose x is left and y up, at the view."""
    params = mi.traverse(camera)
    params["to_world"] = _transform(view.R_target_cam * [-1, -1, 1], view.r_cam)
    params.update()


def move_lights(params: Any, view: View) -> None:
    """Set the Sun and the earthshine among a scene's parameters."""
    params["sun.to_world"] = mi.Transform4f().to_frame(mi.Frame3f(mi.Vector3f(-view.sun_target)))
    params["sun.irradiance.value"] = view.sun_irradiance
    params["earth.to_world"] = _transform(view.earthshine.R_target_map, np.zeros(3))
    # Mitsuba's map repeats a column on either side, and may not be all zero.
    padded = np.pad(view.earthshine.radiance, ((0, 0), (1, 1), (0, 0)), mode="wrap")
    params["earth.data"] = mi.TensorXf(padded + np.float32(1e-20))
    params.update()


def _integrator(kind: str, **options: int) -> Any:
    # Blocks are seeded, and by default sized by the thread count.
    return mi.load_dict({"type": kind, "block_size": 16, "hide_emitters": True, **options})


def _transform(rotation: np.ndarray, translation: np.ndarray) -> Any:
    return mi.Transform4f(np.vstack([np.column_stack([rotation, translation]), [0, 0, 0, 1]]))


def _bitmap(values: np.ndarray) -> dict[str, Any]:
    return {"type": "bitmap", "bitmap": mi.Bitmap(values.astype(np.float32))}


def _texture(codes: np.ndarray, power: int = 1) -> Any:
    values = (codes / np.float32(255)) ** power
    if values.shape[:2] != (1, 1):
        repeats = (2 if len(values) == 1 else 1, 2 if values.shape[1] == 1 else 1, 1)
        return {**_bitmap(np.tile(values, repeats)), "raw": True}  # Mitsuba wants 2x2 or more.
    return {"type": "rgb", "value": values.ravel().tolist()} if values.size == 3 else values.item()


def _mesh(surface: Surface) -> Any:
    bsdf = {
        "type": "twosided",
        "side": {
            "type": "principled",
            "base_color": _texture(surface.color[..., :3], power=2),
            "roughness": _texture(surface.finish[..., :1]),
            "metallic": _texture(surface.finish[..., 1:]),
        },
    }
    if not surface.opaque:
        bsdf = {"type": "mask", "opacity": _texture(surface.color[..., 3:]), "solid": bsdf}
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(bsdf, parallel=False)
    smooth = surface.normals is not None
    mesh = mi.Mesh("", len(surface.vertices), len(surface.faces), properties, smooth, True)
    params = mi.traverse(mesh)
    params["faces"] = surface.faces.astype(np.uint32).ravel()
    params["vertex_positions"] = surface.vertices.ravel()
    params["vertex_texcoords"] = surface.uv.ravel()
    params.update()
    if surface.normals is not None:  # Apart, as new positions make Mitsuba recompute the normals.
        params["vertex_normals"] = surface.normals.ravel()
        params.update()
    return mesh
