"""Time a camera frame against plain `mi.render` in `scalar_rgb`, at the same error."""

import argparse
import resource
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from gnc_core.camera import CameraSettings, Pinhole
from gnc_core.lighting import Lighting
from gnc_core.orbits import earth
from inspection_scene.load.settings import TargetSettings
from inspection_scene.load.target import load_target
from inspection_scene.model import TargetModel
from inspection_scene.render.earth_map import load_earth_map
from inspection_scene.render.renderer import Renderer
from inspection_scene.render.sensor import develop
from inspection_scene.render.settings import RenderSettings
from inspection_scene.render.sky import Sky
from inspection_scene.render.surfaces import build_surfaces

PINHOLE = Pinhole.from_fov(256, 256, 20)
NOISELESS = CameraSettings(full_well_e=1e9, read_noise_e=0)
Shot = tuple[np.ndarray, np.ndarray, Lighting]
Render = Callable[[np.ndarray, np.ndarray, Lighting, int], np.ndarray]


def draw_shots(model: TargetModel, count: int) -> list[Shot]:
    """Look at the sunlit side from 1.5 to 3 radii, 400 km over the Earth's day side."""
    rng = np.random.default_rng(0)
    shots = []
    for _ in range(count):
        R_target_cam = Rotation.from_quat(rng.normal(size=4)).as_matrix()
        sun = R_target_cam @ (rng.normal(0, 0.6, 3) - [0, 0, 1])
        sun /= np.linalg.norm(sun)
        down = rng.normal(size=3)
        down *= -np.sign(down @ sun) / np.linalg.norm(down)
        lighting = Lighting(sun, 1.0, (earth.RADIUS_M + 400e3) * down, np.eye(3), -3.8e8 * sun)
        r_cam_m = -rng.uniform(1.5, 3) * model.radius_m * R_target_cam[:, 2]
        shots.append((r_cam_m, R_target_cam, lighting))
    return shots


def plain(model: TargetModel, renderer: Renderer) -> Callable[[int], Render]:
    """Give the same meshes, lights and backdrop to Mitsuba's default sampler and light choice."""
    import mitsuba as mi

    from inspection_scene.render import scalar as render_scalar

    mi.set_variant("scalar_rgb")
    description = render_scalar.describe_scene(build_surfaces(model))
    del description["earth"]["sampling_weight"]
    depth = RenderSettings().bounces + 1
    description["integrator"] = {"type": "path", "max_depth": depth, "hide_emitters": True}
    description["camera"] = render_scalar.describe_camera(PINHOLE, 1)
    del description["camera"]["sampler"]
    scene = mi.load_dict(description)
    params, sky = mi.traverse(scene), Sky(load_earth_map(None), PINHOLE)

    def with_samples(samples: int) -> Render:
        def render(r_m: np.ndarray, R: np.ndarray, lighting: Lighting, seed: int) -> np.ndarray:
            view = renderer.view(r_m, R, lighting, seed)
            render_scalar.move_lights(params, view)
            render_scalar.move_camera(scene.sensors()[0], view)
            rgba = np.array(mi.render(scene, spp=samples, seed=seed))
            return rgba[..., :3] + (1 - rgba[..., 3:]).clip(0) * sky.backdrop(r_m, R, lighting)

        return render

    return with_samples


def measure(render: Render, shots: list[Shot], seed: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Return the developed frames, and the median over them of wall and CPU milliseconds."""
    frames, costs = [], []
    for shot in shots:
        wall, cpu = time.perf_counter(), time.process_time()
        radiance = render(*shot, seed)
        costs.append((time.perf_counter() - wall, time.process_time() - cpu))
        frames.append(develop(radiance, NOISELESS, np.random.default_rng(0)))
    return np.array(frames, float), 1e3 * np.median(costs, axis=0)


def main() -> None:
    """Print one target's figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", type=Path, help="model file; default: the built-in target")
    parser.add_argument("--size", type=float, help="its longest extent in metres")
    parser.add_argument("--variant", default="auto")
    parser.add_argument("--views", type=int, default=5, help="views in the comparison")
    arguments = parser.parse_args()
    model = load_target(TargetSettings(file=arguments.target, size_m=arguments.size))
    shots = draw_shots(model, max(40, arguments.views))

    start = time.perf_counter()
    renderer = Renderer(model, PINHOLE, RenderSettings(variant=arguments.variant))
    renderer.radiance(*shots[0], 0)
    print(
        f"{model.name}, {renderer.variant}: first frame after {time.perf_counter() - start:.1f} s"
    )
    _, (wall_ms, cpu_ms) = measure(renderer.radiance, shots)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(shots)} views: {wall_ms:.0f} ms wall, {cpu_ms:.0f} ms CPU, peak {peak_mb:.0f} MB")

    shots = shots[: arguments.views]
    converged, _ = measure(Renderer(model, PINHOLE, RenderSettings(samples=512)).radiance, shots, 0)

    def compare(name: str, render: Render) -> np.ndarray:
        frames, (wall, cpu) = measure(render, shots)
        error = np.sqrt(np.mean((frames - converged) ** 2))
        print(f"{name:18} RMS error {error:5.2f} of 255, {wall:5.0f} ms wall, {cpu:5.0f} ms CPU")
        return np.log([error, wall, cpu])

    ours = compare("Sunward", renderer.radiance)
    baseline, rows = plain(model, renderer), []
    for samples in (1, 4, 16, 32, 64, 128, 256):
        rows.insert(0, compare(f"plain, {samples} samples", baseline(samples)))
        if rows[0][0] <= ours[0]:
            break
    errors, *costs = np.transpose(rows)
    wall, cpu = np.exp([np.interp(ours[0], errors, cost) for cost in costs] - ours[1:])
    print(f"At the same error, plain takes {wall:.0f}x the wall time and {cpu:.0f}x the CPU time")


if __name__ == "__main__":
    main()
