"""Path-traced views of a target."""

import mitsuba as mi
import numpy as np

from gnc_core.camera import Pinhole
from gnc_core.lighting import Lighting
from inspection_scene.model import TargetModel
from inspection_scene.render_scene import build_shapes
from inspection_scene.render_settings import RenderSettings


class Renderer:
    """Renders one target through one camera. The target stays put; camera and lights move."""

    def __init__(self, model: TargetModel, pinhole: Pinhole, settings: RenderSettings) -> None:
        self.variant = "scalar_rgb"
        mi.set_variant(self.variant)
        self._radius_m = model.radius_m
        self._scene = mi.load_dict(
            {
                "type": "scene",
                "integrator": {"type": "path", "max_depth": settings.bounces + 1, "block_size": 16},
                "camera": {
                    "type": "perspective",
                    "near_clip": 1e-4,
                    "far_clip": 1e7,
                    "fov": np.degrees(2 * np.arctan(pinhole.width_px / 2 / pinhole.focal_px)),
                    "sampler": {"type": "independent", "sample_count": settings.samples},
                    "film": {
                        "type": "hdrfilm",
                        "width": pinhole.width_px,
                        "height": pinhole.height_px,
                        "rfilter": {"type": "box"},
                    },
                },
                "sun": {"type": "directional", "irradiance": {"type": "rgb", "value": 0.9 * np.pi}},
                **build_shapes(model),
            }
        )
        self._params = mi.traverse(self._scene)

    def radiance(
        self, r_cam_target_m: np.ndarray, R_target_cam: np.ndarray, lighting: Lighting, seed: int
    ) -> np.ndarray:
        """Return linear RGB of shape (H, W, 3). A white matte plate facing the Sun reads 0.9."""
        pose = np.eye(4)
        pose[:3, :3] = R_target_cam * [-1, -1, 1]
        pose[:3, 3] = r_cam_target_m / self._radius_m
        self._params["camera.to_world"] = mi.Transform4f(pose)
        self._params["sun.to_world"] = mi.Transform4f().to_frame(
            mi.Frame3f(mi.Vector3f(-lighting.sun_target))
        )
        self._params.update()
        frame = np.array(mi.render(self._scene, seed=seed % 2**32))
        return frame * np.float32(lighting.sun_fraction)
