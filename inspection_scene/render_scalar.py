"""Mitsuba's own path tracer, for machines on which Dr.Jit cannot compile."""

import math
from typing import Any

import mitsuba as mi
import numpy as np

from gnc_core.camera import Pinhole
from inspection_scene.render_settings import RenderSettings
from inspection_scene.render_surfaces import Surface
from inspection_scene.render_view import View
from inspection_scene.sky import EARTHSHINE_SHAPE


class ScalarTracer:
    """Stock plug-ins only, which also makes it an independent check on the compiled tracer."""

    def __init__(self, surfaces: list[Surface], pinhole: Pinhole, settings: RenderSettings) -> None:
        self.scene = mi.load_dict(self.describe(surfaces, pinhole, settings), parallel=False)
        self._params = mi.traverse(self.scene)

    def describe(
        self, surfaces: list[Surface], pinhole: Pinhole, settings: RenderSettings
    ) -> dict[str, Any]:
        """Return the scene as Mitsuba's dictionary."""
        return {
            "type": "scene",
            "integrator": {
                # Only volpath lets sunlight through see-through surfaces.
                "type": "path" if all(surface.opaque for surface in surfaces) else "volpath",
                "max_depth": settings.bounces + 1,
                "hide_emitters": True,
                "block_size": 16,  # Blocks are seeded, and by default sized by the thread count.
            },
            "camera": {
                "type": "perspective",
                "fov": math.degrees(2 * math.atan(pinhole.width_px / 2 / pinhole.focal_px)),
                "near_clip": 1e-4,
                "far_clip": 1e7,
                "sampler": _sampler(settings.samples),
                "film": {
                    "type": "hdrfilm",
                    "width": pinhole.width_px,
                    "height": pinhole.height_px,
                    "pixel_format": "rgba",
                    "rfilter": {"type": "box"},
                },
            },
            "sun": {"type": "directional", "irradiance": {"type": "uniform", "value": 1.0}},
            "earth": {
                **_bitmap(np.ones((*EARTHSHINE_SHAPE, 3))),
                "type": "envmap",
                "sampling_weight": 0.0,  # Every shadow ray goes to the Sun; bounces find the Earth.
            },
            **{f"surface{index}": _mesh(surface) for index, surface in enumerate(surfaces)},
        }

    def trace(self, view: View) -> np.ndarray:
        """Return the target's radiance and the share of each pixel it covers, as (H, W, 4)."""
        self.pose(view)
        return np.array(mi.render(self.scene, seed=view.seed))

    def pose(self, view: View) -> None:
        """Move the scene's camera and lights."""
        mi.set_variant("scalar_rgb")  # Another renderer in this process may have changed it.
        sunward = mi.Frame3f(mi.Vector3f(-view.sun_target))
        # Mitsuba's camera has x left and y up, and its map repeats a column on either side.
        self._params["camera.to_world"] = _transform(view.R_target_cam * [-1, -1, 1], view.r_cam)
        self._params["sun.to_world"] = mi.Transform4f().to_frame(sunward)
        self._params["sun.irradiance.value"] = view.sun_irradiance
        self._params["earth.to_world"] = _transform(view.earthshine.R_target_map, np.zeros(3))
        padded = np.pad(view.earthshine.radiance, ((0, 0), (1, 1), (0, 0)), mode="wrap")
        self._params["earth.data"] = mi.TensorXf(padded + np.float32(1e-20))  # Zero is refused.
        self._params.update()


def _sampler(samples: int) -> dict[str, Any]:
    square = math.isqrt(samples) ** 2 == samples
    return {"type": "multijitter" if square else "independent", "sample_count": samples}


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
