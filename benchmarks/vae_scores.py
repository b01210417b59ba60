"""Measure `vae` on frames that it was not trained on, and draw a sheet of its patches.

python benchmarks/vae_scores.py [--sheet FILE.png] [KEY=VALUE]...
"""

import argparse
from collections import defaultdict
from itertools import chain, count, islice

import numpy as np
from PIL import Image, ImageDraw
from scipy.stats import mannwhitneyu

from gnc_core.camera import brightness
from inspection_metric.patches import PATCH_PX, cut_patches, well_lit
from inspection_metric.vae.metric import VaeMetric
from inspection_metric.vae.reading import Reading
from inspection_scene.render.sensor import develop
from sunward.dataset import Studio
from sunward.mission.file import load_mission, parse_overrides
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides

SEED = 100
FRAMES = 360
DARK_CODE = 0.05 * 255
FAULTS = {"saturated": {"exposure_ev": 4.0}, "blurred": {"blur_px": 4.0}}


def collect(sides: Sides) -> dict[str, list[np.ndarray]]:
    """Return the patches, classes and brightness of each kind of view."""
    rng, camera, kinds = np.random.default_rng(SEED), sides.mission.camera, defaultdict(list)
    for shot in islice(chain.from_iterable(map(Studio(sides.flight, SEED).shots, count())), FRAMES):
        views = shot.views
        for fault, change in ({"": {}} | FAULTS).items():
            image = develop(shot.radiance, camera.model_copy(update=change), rng)
            patches = cut_patches(shot.scene, views, image, shot.uv_px)
            level = brightness(image, shot.uv_px)
            if not fault:
                good = well_lit(views, level)
                shadow = (views.sun_fraction > 0.99) & ~views.unshadowed
                chosen = {"good": good, "eclipse": views.sun_fraction == 0, "shadow": shadow}
                chosen["shadow, dark patch"] = shadow & (patches.mean(axis=(1, 2, 3)) < DARK_CODE)
            else:
                chosen = {fault: good & (level > 0.98) if fault == "saturated" else good}
            for kind, rows in chosen.items():
                kinds[kind].append((patches[rows], views.class_id[rows], level[rows]))
    return {kind: [*map(np.concatenate, zip(*rows, strict=True))] for kind, rows in kinds.items()}


def main() -> None:
    """Print two tables: by kind of view, and by class for the good views."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sheet")
    parser.add_argument("settings", nargs="*")
    arguments = parser.parse_args()
    mission = load_mission("leo", parse_overrides(arguments.settings))
    sides = Sides(resolve(mission))
    metric = sides.flight.metric("vae")
    assert isinstance(metric, VaeMetric)
    kinds = collect(sides)
    readings = {kind: Reading.of(metric.weights, kinds[kind][0]) for kind in kinds}
    sheet = Image.new("RGB", (14 * (PATCH_PX + 2), len(kinds) * (PATCH_PX + 16)))
    draw, passed = ImageDraw.Draw(sheet), {}

    print("| Patches | Count | Median score | AUC | Class right | nu > 0 | Floor decides |")
    for row, (kind, (patches, class_id, level)) in enumerate(kinds.items()):
        score, good = readings[kind].score, readings["good"].score
        auc = mannwhitneyu(good, score).statistic / len(good) / len(score)
        accepted = readings[kind].nu(class_id, metric.thresholds) > 0
        passed[kind] = accepted & (level >= mission.metrics.min_brightness)
        print(
            f"| {kind} | {len(score)} | {np.median(score):.2f} | {auc:.3f} "
            f"| {np.mean(readings[kind].class_id == class_id):.1%} | {passed[kind].mean():.1%} "
            f"| {np.mean(accepted & ~passed[kind]):.1%} |"
        )
        y = row * (PATCH_PX + 16)
        draw.text((2, y + PATCH_PX // 2), kind)
        for column, i in enumerate(np.linspace(0, len(score) - 1, 13, dtype=int), 1):
            x = column * (PATCH_PX + 2)
            sheet.paste(Image.fromarray(patches[i]), (x, y))
            draw.text((x, y + PATCH_PX), f"{score[i]:.2f}", "lime" if passed[kind][i] else "red")
    print("\n| Class | Count | Median score | Threshold | nu > 0 |")
    for c in np.unique(kinds["good"][1]):
        rows = kinds["good"][1] == c
        print(
            f"| {sides.world.model.classes[c]} | {rows.sum()} "
            f"| {np.median(readings['good'].score[rows]):.2f} | {metric.thresholds[c]:.2f} "
            f"| {passed['good'][rows].mean():.0%} |"
        )
    if arguments.sheet:
        sheet.save(arguments.sheet)


if __name__ == "__main__":
    main()
