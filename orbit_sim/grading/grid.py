"""Which POIs can be legible: the judge's verdict over a fixed grid of times and positions."""

from dataclasses import replace

import numpy as np

from gnc_core.camera import CameraSettings
from gnc_core.orbits.ephemeris import Ephemeris
from gnc_core.rotations import look_along
from inspection_scene.rays import cone_directions
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.settings import RenderSettings
from inspection_scene.scene import Scene
from inspection_scene.surface.mark import Marks, place_marks
from orbit_sim.grading.judge import MIN_CNR, contrast_to_noise

_TIMES = 25
"""Odd, so that the second of two orbits falls between the times of the first."""
_DIRECTIONS = 100
_KEEP_OUT_RADII = (1.3, 2.0)
_POSITIONS_PER_POI = 4


def can_be_legible(
    scene: Scene, camera: CameraSettings, render: RenderSettings, ephemeris: Ephemeris
) -> np.ndarray:
    """Return whether the judge passes each POI of the true scene in some view of the grid.

    At each time a POI is tried from the allowed positions where its bars look widest. The camera
    points at it, and only the middle of the frame, which holds the mark, is rendered.
    """
    t_s = (np.arange(_TIMES) + 0.5) * ephemeris.duration_s / _TIMES
    lights = [ephemeris.lighting(t) for t in t_s[ephemeris.sun_fraction(t_s) > 0]]
    suns = np.array([light.sun_target for light in lights]).reshape(-1, 3)
    looks = [_looks(scene, i) for i in range(len(scene.pois))]
    pinhole = scene.camera.pinhole
    reach_px = max(
        (np.abs(m.uv_px - pinhole.centre_px).max() for look in looks for *_, m in look), default=0
    )
    side_px = 2 * int(reach_px + 3.5 * camera.blur_px + 2)
    window = replace(
        pinhole, width_px=min(side_px, pinhole.width_px), height_px=min(side_px, pinhole.height_px)
    )
    renderer = Renderer(scene.model, window, render)

    def passes(i: int) -> bool:
        normal = scene.pois.normal_target[i]
        sunlight = (suns @ normal) * scene.clear(np.full(len(suns), i), suns)
        for k in np.argsort(-sunlight, kind="stable"):  # The likeliest first, to finish soon.
            for r_m, R_target_cam, marks in looks[i]:
                shifted = replace(marks, uv_px=marks.uv_px - pinhole.centre_px + window.centre_px)
                radiance = renderer.radiance(r_m, R_target_cam, lights[k], i)
                if contrast_to_noise(shifted, radiance, camera)[0] >= MIN_CNR:
                    return True
        return False

    return np.array([passes(i) for i in range(len(scene.pois))])


def _looks(scene: Scene, i: int) -> list[tuple[np.ndarray, np.ndarray, Marks]]:
    """Return the camera's best poses for a POI, of those that show some of every bar."""
    shell_m = scene.keep_out_radius_m * cone_directions(_DIRECTIONS, np.pi)
    r_m = np.concatenate([radii * shell_m for radii in _KEEP_OUT_RADII])
    views = scene.views(r_m, r_m, np.zeros(len(r_m)), np.array([i]), exact=True)
    looks = []
    for row in np.argsort(views.range_m / views.cos_view):
        pose = r_m[views.sample[row]], look_along(-views.to_camera[row])
        marks = place_marks(scene, np.array([i]), *pose)
        if marks.seen.any(axis=2).all():
            looks.append((*pose, marks))
        if len(looks) == _POSITIONS_PER_POI:
            break
    return looks
