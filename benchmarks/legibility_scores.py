"""Measure the AUC and calibration of `legibility` on single frames, through faulty cameras.

python benchmarks/legibility_scores.py MODELS [--seed N] [--frames N] [--plot FILE.png]
"""

import argparse
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from legibility_targets import SIZES_M, mission_for
from matplotlib.figure import Figure
from scipy.stats import mannwhitneyu

from gnc_core.camera import brightness
from inspection_metric.legibility.metric import LegibilityMetric, gated
from inspection_scene.render.sensor import develop
from orbit_sim.grading.judge import MIN_CNR, contrast_to_noise
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides
from sunward.training.legibility_data import looks

FAULTS = {
    "dark": ("exposure_ev", -9, -3),
    "saturated": ("exposure_ev", 1, 5),
    "blurred": ("blur_px", 1, 5),
    "noisy": ("read_noise_e", 50, 800),
}
"""The setting that each fault draws, and its range."""
EXTREMES = {"ev -12": ("exposure_ev", -12, -12), "blur 8": ("blur_px", 8, 8)}
CASES = [(name, 256) for name in ("gateway", *SIZES_M)] + [("hubble", 128), ("hubble", 512)]


def collect(sides: Sides, frames: int) -> dict[str, np.ndarray]:
    """Return rows of probability, verdict and admission for each kind of camera."""
    mission, kinds = sides.mission, defaultdict(list)
    rng = np.random.default_rng(mission.seed)
    metric_of = cache(lambda scene: LegibilityMetric(scene, mission.metrics))
    for look in looks(sides.world.scene, sides.world.scene, frames, rng):
        for kind, (key, low, high) in {
            "default": ("exposure_ev", 0, 0),
            **FAULTS,
            **EXTREMES,
        }.items():
            camera = mission.camera.model_copy(update={key: rng.uniform(low, high)})
            image = develop(look.radiance, camera, rng)
            probability = metric_of(look.scene).probability(look.views, image)
            legible = contrast_to_noise(look.marks, look.radiance, camera) >= MIN_CNR
            nu = gated(probability, brightness(image, look.uv_px), mission.metrics)
            kinds[kind].append([probability, legible, nu > 0])
    return {kind: np.hstack(rows) for kind, rows in kinds.items()}


def auc(good: np.ndarray, bad: np.ndarray) -> float:
    """Return the chance that a good patch outscores a bad one."""
    return mannwhitneyu(good, bad).statistic / len(good) / len(bad)


def reliability(probability: np.ndarray, legible: np.ndarray) -> np.ndarray:
    """Return the count, mean probability and legible share in each tenth that has patches."""
    tenth = np.minimum(10 * probability, 9).astype(int)
    count, *sums = (np.bincount(tenth, weights, 10) for weights in (None, probability, legible))
    return np.array([count, *(total / count.clip(1) for total in sums)])[:, count > 0]


def main() -> None:
    """Print the table, and draw the calibration."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--frames", type=int, default=80)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    figure = Figure((5, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.5)
    print("| Target | Patches |", " | ".join(FAULTS), "| ECE | Illegible of admitted |", end=" ")
    print(" | ".join(EXTREMES), "|")
    for target, side_px in CASES:
        settings = {"seed": arguments.seed, "camera.width_px": side_px, "camera.height_px": side_px}
        sides = Sides(resolve(mission_for(target, arguments.models, settings)))
        kinds = collect(sides, arguments.frames)
        good, cells = kinds["default"][1] == 1, []
        for probability, legible, _ in (kinds[kind] for kind in FAULTS):
            spoilt = probability[good & (legible == 0)]
            same_fault = auc(probability[legible == 1], spoilt)
            cells.append(f"{auc(kinds['default'][0, good], spoilt):.3f} ({same_fault:.3f})")
        pooled = np.hstack([kinds[kind] for kind in ("default", *FAULTS)])
        count, said, found = reliability(*pooled[:2])
        cells.append(f"{count @ np.abs(said - found) / count.sum():.3f}")
        for _, legible, admitted in (pooled, *(kinds[kind] for kind in EXTREMES)):
            cells.append(f"{admitted @ (1 - legible):.0f} of {admitted.sum():.0f}")
        name = f"{target}, {side_px} px"
        print(f"| {name} | {len(good)} |", " | ".join(cells), "|", flush=True)
        axes.plot(said, found, ".-", linewidth=1, label=name)
    axes.set(xlabel="Probability that legibility gives", ylabel="Share that the judge passes")
    axes.legend(frameon=False)
    if arguments.plot:
        figure.savefig(arguments.plot, dpi=110)


if __name__ == "__main__":
    main()
