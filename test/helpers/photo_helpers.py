"""Pictures of the test craft, through a lens and a sensor that Sunward is not told of."""

import csv

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial.transform import Rotation

from gnc_core.camera import Pinhole
from gnc_core.lighting import Lighting
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.settings import RenderSettings
from orbit_sim.damage.piece import damaged

WIDTH, HEIGHT, FOCAL, CENTRE, K1 = 256, 192, 330.0, (130.0, 93.5), -0.2
COLUMNS = ["file", "x", "y", "z", "qx", "qy", "qz", "qw", "sun_x", "sun_y", "sun_z"]
CAMERA = f"""\
image_width: {WIDTH}
image_height: {HEIGHT}
camera_matrix:
  data: [{FOCAL}, 0, {CENTRE[0]}, 0, {FOCAL}, {CENTRE[1]}, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: [{K1}, 0, 0, 0, 0]}}
"""
_IDEAL = Pinhole(600, 460, 2 * FOCAL)


def unit(v):
    return np.divide(v, np.linalg.norm(v))


def developed(radiance, rng):
    """Distort, darken the corners by a third, tint, and encode with a gamma of 1.8."""
    v, u = np.indices((HEIGHT, WIDTH))
    bent = ((u - CENTRE[0]) + 1j * (v - CENTRE[1])) / FOCAL
    true = bent
    for _ in range(20):
        true = bent / (1 + K1 * abs(true) ** 2)
    places = _IDEAL.focal_px * np.array([true.imag, true.real]) + [[[229.5]], [[299.5]]]
    planes = [
        map_coordinates(gaussian_filter(radiance[..., c], 1.1), places, order=1) for c in range(3)
    ]
    light = np.dstack(planes) * np.exp(-0.4 * abs(bent / bent[0, 0]) ** 2)[..., None]
    light *= rng.uniform(0.8, 1.3) * np.array([1.08, 1, 0.9])
    return (255 * light.clip(0, 1) ** (1 / 1.8) + rng.normal(0, 0.8, light.shape)).clip(0, 255)


def write_rows(folder, rows):
    with (folder / "poses.csv").open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *rows])


def photograph(sides, folder, seed, count=6):
    """Write a survey of the file's +y side, with rough poses. Return those and the true ones."""
    world, rng, rough, true = sides.world, np.random.default_rng(seed), [], []
    renderer = Renderer(damaged(world.model, world.damage), _IDEAL, RenderSettings(sky=False))
    T = world.model.T_target_file
    folder.mkdir()
    (folder / "camera.yaml").write_text(CAMERA)
    for k, turn in enumerate(2 * np.pi * (np.arange(count) + rng.random()) / count):
        r = 9.5 * unit([0.45 * np.cos(turn), 0.75, 0.7 * np.sin(turn)])
        R = Rotation.align_vectors([-r, [1, 0, 0.2]], [[0, 0, 1], [1, 0, 0]], [np.inf, 1])[0]
        sun = unit(r / 9.5 + [0.5 * np.sin(turn), 0.4, -0.5 * np.cos(turn)])
        pose = T[:3, :3] @ r + T[:3, 3], T[:3, :3] @ R.as_matrix()
        pixels = developed(renderer.radiance(*pose, Lighting.sun_alone(T[:3, :3] @ sun), k), rng)
        Image.fromarray(pixels.round().astype("u1")).save(folder / f"{k}.jpg", quality=95)
        around, aside = (Rotation.from_rotvec(a * unit(rng.normal(size=3)), True) for a in (4, 1))
        place = around.apply(r) * rng.choice([0.96, 1.04])
        rough.append([f"{k}.jpg", *place, *(around * R * aside).as_quat(), *aside.apply(sun)])
        true.append([*r, *R.as_quat(), *sun])
    write_rows(folder, rough)
    return rough, np.array(true)
