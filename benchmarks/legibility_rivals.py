"""Compare `legibility` with tuned rivals, in short LEO flights whose onboard model is wrong.

python benchmarks/legibility_rivals.py [--seeds N...] [--plot FILE.png]

`shadow` steers each flight, so no picture changes the frames, and all metrics score the same ones.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import differential_evolution

from gnc_core.camera import brightness
from gnc_core.chance import observed
from gnc_core.views import FrameViews
from inspection_metric.patches import cut_patches
from inspection_scene.render.sensor import develop, linear_from_srgb
from orbit_sim.grading.judge import MIN_CNR, contrast_to_noise
from sunward.loop import fly
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides
from sunward.training.legibility_data import faulty_camera, looks

STRAY = {"truth.stray_size_m": 8}
CASES = {
    "wing turned 30°": {"truth.turn_parts": ["Wings"]},
    "defocus 2 px": {"truth.defocus_px": 2},
    "exposure +3": {"truth.exposure_error_ev": 3},
    "exposure -3": {"truth.exposure_error_ev": -3},
    "stray shadow": STRAY,
}
OTHERS = {"right model": {}, "bright stray sheet": STRAY | {"truth.stray_albedo": 0.5}}
"""Reported beside the pooled cases."""
GATES = ("near", "facing")
RIVALS = {"vae": GATES, "shadow": GATES, "rule": (*GATES, "bright", "dim", "unclipped", "sharp")}
KEPT = (0.8, 0.5)
"""A rival is tuned to the fewest illegible views that keeps this share of its legible ones."""
TUNING_SEED, TUNING_FRAMES = 100, 100
Columns = dict[str, np.ndarray]


def cues(sides: Sides, views: FrameViews, image: np.ndarray, uv_px: np.ndarray) -> Columns:
    """Return each rival's ungated nu, and the cues, each of which a gate bounds from below."""
    grey = linear_from_srgb(image).mean(axis=2)
    fine, coarse = (
        max(np.quantile(np.abs(np.diff(g[::step], 2, axis=0)), 0.999) for g in (grey, grey.T))
        for step in (1, 4)
    )
    middle = cut_patches(sides.world.scene, views, image, uv_px)[:, 12:52, 12:52]
    return {
        **{
            name: sides.flight.metric(name).score(views, image, uv_px) for name in ("vae", "shadow")
        },
        "rule": np.ones(len(views)),
        "near": -views.range_m,
        "facing": views.cos_view,
        "bright": brightness(image, uv_px),
        "dim": -brightness(image, uv_px),
        "unclipped": (middle < 255).mean(axis=(1, 2, 3)),
        "sharp": np.full(len(views), fine / (coarse + 1e-6)),
    }


def assembled(seed: int, settings: dict[str, object]) -> Sides:
    """Return a short flight of the Gateway that `shadow` steers."""
    short = {"seed": seed, "metric": "shadow", "planner": "lookahead", "duration_orbits": 0.6}
    return Sides(resolve(load_mission("leo", short | {"detection.enabled": False} | settings)))


def labelled() -> Columns:
    """Return the cues and the judge's verdicts, under the faults that `legibility` learned from."""
    rng, rows = np.random.default_rng(TUNING_SEED), []
    wrong = CASES["wing turned 30°"] | STRAY
    for settings, share in (({}, 0.75), (wrong, 0.25)):
        sides = assembled(TUNING_SEED, settings)
        for look in looks(
            sides.world.scene, sides.world.true_scene, int(share * TUNING_FRAMES), rng
        ):
            for camera in (sides.mission.camera, *(faulty_camera(rng) for _ in range(6))):
                row = cues(sides, look.views, develop(look.radiance, camera, rng), look.uv_px)
                cnr = contrast_to_noise(look.marks, look.radiance, camera)
                rows.append(row | {"legible": cnr >= MIN_CNR})
    return {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}


def tune(data: Columns, rival: str, kept: float) -> dict[str, float]:
    """Return the gates' bounds, searched over their cues' quantiles."""
    rows = data[rival] > 0
    values, legible = np.array([data[cue][rows] for cue in RIVALS[rival]]), data["legible"][rows]
    ordered = np.sort(values)

    def bounds(shares: np.ndarray) -> np.ndarray:
        found = ordered[np.arange(len(shares)), (shares * (len(legible) - 1)).astype(int)]
        return np.where(shares > 0, found, -np.inf)

    def cost(shares: np.ndarray) -> float:
        passed = legible[(values >= bounds(shares)[:, None]).all(axis=0)]
        shortfall = kept - passed.sum() / legible.sum()
        return 1 + shortfall if shortfall > 0 else 1 - passed.mean()

    limits = [(-0.05, 0.9)] * len(values)
    best = differential_evolution(
        lambda x: cost(x.clip(0)), limits, maxiter=150, tol=1e-3, seed=TUNING_SEED, polish=False
    )
    return dict(zip(RIVALS[rival], bounds(best.x.clip(0)), strict=True))


def flown(sides: Sides, gates: dict[tuple[str, float], dict[str, float]]) -> np.ndarray:
    """Return the counts of illegible and admitted POIs, for `legibility` and then each rival."""
    verdicts = np.full((1 + len(gates), len(sides.world.scene.pois)), -1)
    for step in fly(sides.flight, sides.world):
        if step.observations is None or not len(step.observations.poi_id):
            continue
        views, uv_px = sides.world.scene.in_frame(step.estimate, sides.world.ephemeris)
        image, ids = step.truth.frame.image, views.poi_id
        row, legible = (
            cues(sides, views, image, uv_px),
            sides.grading.judge.legible(step.truth.state, ids),
        )
        scores = [sides.flight.metric("legibility").score(views, image, uv_px)] + [
            row[rival] * np.all([row[cue] >= bound for cue, bound in gate.items()], axis=0)
            for (rival, _), gate in gates.items()
        ]
        for verdict, nu in zip(verdicts, scores, strict=True):
            new = observed(sides.mission.seed, step.plan.t_s, ids, nu).admitted & (verdict[ids] < 0)
            verdict[ids[new]] = legible[new]
    return np.c_[(verdicts == 0).sum(axis=1), (verdicts >= 0).sum(axis=1)]


def main() -> None:
    """Print the gates and the table, and draw the pooled rates."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    data = labelled()
    gates = {(rival, kept): tune(data, rival, kept) for rival in RIVALS for kept in KEPT}
    names = ["legibility", *(f"{rival} {kept:.0%}" for rival, kept in gates)]
    for name, gate in zip(names[1:], gates.values(), strict=True):
        print(name, {cue: round(float(bound), 3) for cue, bound in gate.items()})
    print("| Case |", " | ".join(names), "|")
    counts = {}
    for case, settings in (CASES | OTHERS).items():
        counts[case] = sum(flown(assembled(seed, settings), gates) for seed in arguments.seeds)
        print(f"| {case} |", " | ".join(f"{a} of {b}" for a, b in counts[case]), "|", flush=True)
    pooled = sum(counts[case] for case in CASES)
    print("| Pooled |", " | ".join(f"{a / b:.1%} of {b}" for a, b in pooled), "|")
    if arguments.plot:
        figure = Figure((6, 3), layout="constrained")
        axes = figure.subplots()
        bars = axes.barh(names, 100 * pooled[:, 0] / pooled[:, 1])
        axes.bar_label(bars, [f"{a} of {b}" for a, b in pooled], padding=3)
        axes.set(xlabel="Admitted POIs that are illegible, over the wrong-model cases (%)")
        axes.margins(x=0.2)
        axes.invert_yaxis()
        figure.savefig(arguments.plot, dpi=110)


if __name__ == "__main__":
    main()
