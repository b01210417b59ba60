"""Render the README's picture of the built-in target: python docs/images/make_gateway.py"""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from gnc_core.camera import CameraSettings, Pinhole
from gnc_core.lighting import Lighting
from inspection_scene.load.settings import TargetSettings
from inspection_scene.load.target import load_target
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.sensor import develop
from inspection_scene.render.settings import RenderSettings


def main() -> None:
    R_target_cam = Rotation.from_euler("ZXZ", [45, -106, 2], degrees=True)
    r_cam_target_m = R_target_cam.apply([-0.2, 3.9, -60.0])
    sun_target = np.array([0.36, -0.8, 0.62])
    earth_cam = np.array([0.16, 0.53, 0.83])
    lighting = Lighting(
        sun_target=sun_target / np.linalg.norm(sun_target),
        sun_fraction=1.0,
        r_earth_target_m=1.2e7 * R_target_cam.apply(earth_cam / np.linalg.norm(earth_cam)),
        R_target_earth=Rotation.from_euler("xz", [90, 150], degrees=True).as_matrix(),
        r_moon_target_m=3.84e8 * R_target_cam.apply([-0.3, -0.15, 0.94]),
    )
    renderer = Renderer(
        load_target(TargetSettings()),
        Pinhole.from_fov(1200, 600, 46),
        RenderSettings(samples=64, bounces=3),
    )
    radiance = renderer.radiance(r_cam_target_m, R_target_cam.as_matrix(), lighting, seed=0)
    camera = CameraSettings(exposure_ev=0.3, blur_px=0.3, full_well_e=1e6)
    frame = develop(radiance, camera, np.random.default_rng(0))
    Image.fromarray(frame).save(Path(__file__).with_name("gateway.jpg"), quality=92, subsampling=0)


if __name__ == "__main__":
    main()
