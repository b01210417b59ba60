"""Missions with widely drawn settings: each must be refused, or fly safely and inspect.

python benchmarks/wide.py MODELS OUT.jsonl [--first SEED] [--count N]

It resumes a file, and prints the figures of docs/safety.md.
"""

import json
import os
import re
import sys
import time
from collections import Counter
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.insert(0, str(Path(__file__).parents[1] / "test" / "helpers"))

import numpy as np
import typer
from drift_oracle import drifts_m

import sunward
from gnc_core.orbits import earth
from gnc_core.orbits.elements import initial_state_eci

TARGETS = (None, "cloudsat.glb", "hubble.glb", "aqua.glb", "tdrs.glb")


def draw(seed: int, models: Path) -> dict[str, Any]:
    """Return one mission's settings. Sizes and heights are drawn evenly in their logarithm."""
    rng = np.random.default_rng([seed, 11])

    def spread(least: float, most: float) -> float:
        return float(f"{np.exp(rng.uniform(np.log(least), np.log(most))):.3g}")

    def sometimes(share: float, value: float) -> float:
        return float(value * (rng.random() < share))

    target, mass_kg, thrust_n = (
        TARGETS[rng.integers(len(TARGETS))],
        spread(4, 1e3),
        spread(0.01, 20),
    )
    radius_m = 0.5 * (mass_kg / 100) ** (1 / 3)
    inertia_kgm2, wheels = mass_kg * radius_m**2 * np.array([0.24, 0.28, 0.32]), spread(0.03, 3)
    wheels *= inertia_kgm2[1] / 7  # Times the default chaser's, for its inertia.
    eccentricity = sometimes(0.5, rng.uniform(0, 0.2))
    axis, mode = (
        rng.normal(size=3),
        rng.choice(["hill", "hill", "inertial", "sun", "tumble", "tumble"]),
    )
    rate_degps = spread(0.05, 2.99) * axis / np.linalg.norm(axis)
    coarse = rng.random() < 0.5
    return {
        "seed": seed,
        "metric": "shadow",
        "planner": str(rng.choice(["lookahead", "greedy"])),
        "camera.enabled": False,
        "record": {"bag": False, "report": False},
        "target": {"file": target and str(models / target), "size_m": spread(0.3, 100)},
        "target_motion": {
            "mode": str(mode),
            "rate_degps": rate_degps.tolist() if mode == "tumble" else None,
        },
        "orbit.elements": {
            "semi_major_axis_m": (earth.RADIUS_M + spread(250e3, 35786e3)) / (1 - eccentricity),
            "eccentricity": eccentricity,
            "inclination_deg": rng.uniform(0, 100),
            "raan_deg": rng.uniform(0, 360),
            "argument_of_perigee_deg": rng.uniform(0, 360),
        },
        "navigation.mode": str(rng.choice(["truth", "filter"])),
        "chaser": {
            "mass_kg": mass_kg,
            "radius_m": radius_m,
            "inertia_kgm2": inertia_kgm2.tolist(),
            "max_thrust_n": thrust_n,
            "min_impulse_ns": sometimes(2 / 3, thrust_n * spread(0.001, 0.1)),
            "thrust_error": coarse * rng.uniform(0, 0.03),
            "thrust_error_deg": coarse * rng.uniform(0, 1),
            "max_wheel_torque_nm": 0.2 * wheels,
            "max_wheel_momentum_nms": wheels,
            "max_torque_rate_nmps": 0.1 * wheels,
        },
    }


def fly(seed: int, models: Path) -> dict[str, Any]:
    """Return what became of one mission."""
    settings, began = draw(seed, models), time.process_time()
    row = {"seed": seed, "planner": settings["planner"]}
    mission = sunward.load_mission("leo", settings)
    with TemporaryDirectory() as folder:
        try:
            run = sunward.run(mission, Path(folder, "run"))
        except sunward.InputError as error:
            return row | {"status": "refused", "ending": str(error)}
        row |= run.summary | {"berth_m": run.mission.safety.berth_m}
        cuts = 60 * (settings["planner"] == "lookahead")
        row["after_m"], row["adrift_m"] = drifts_m(run, initial_state_eci(run.mission.orbit), cuts)
    return row | {"cpu_s": time.process_time() - began}


def report(rows: list[dict[str, Any]]) -> None:
    """Print the counts, the worst cases, and each mission that fell short."""
    flown = [row for row in rows if row["status"] != "refused"]
    print(f"{len(rows)} missions: {dict(Counter(row['status'] for row in rows))}")
    named = (re.findall("'(.*?)'[ ,.]", row["ending"])[0] for row in rows if row not in flown)
    print(f"Refusals by the first setting named: {dict(Counter(named))}")
    for planner in ("lookahead", "greedy", None):
        some = [row for row in flown if planner in (row["planner"], None)]
        shares = np.array([row["inspected_lightable"] / max(row["lightable"], 1) for row in some])
        print(
            f"{planner or 'Both'}: {np.sum(shares >= 0.8)} of {len(some)} reach 80% of their "
            f"lightable POIs; median {np.median(shares):.1%}, worst {shares.min():.1%}"
        )
    for key in ("min_range_m", "after_m", "adrift_m"):
        ratios = np.array([row[key] / row["keep_out_radius_m"] for row in flown])
        print(f"{key}: {np.sum(ratios < 1)} entries; least {ratios.min():.3f} keep-out radii")
    for row in flown:
        share = row["inspected_lightable"] / max(row["lightable"], 1)
        if row["status"] != "flown" or share < 0.8:
            print(f"Seed {row['seed']}, {row['planner']}, {share:.0%}: {row['ending']}")


def main(models: Path, out: Path, first: int = 0, count: int = 300, workers: int = 2) -> None:
    """Fly the seeds that the file lacks, and report on all that it holds."""
    rows = [json.loads(line) for line in out.read_text().splitlines()] if out.exists() else []
    seeds = sorted(set(range(first, first + count)) - {row["seed"] for row in rows})
    with get_context("spawn").Pool(workers) as pool, out.open("a") as file:
        for row in pool.imap_unordered(partial(fly, models=models.absolute()), seeds):
            rows.append(row)
            print(json.dumps(row), file=file, flush=True)
    report(sorted(rows, key=lambda row: row["seed"]))


if __name__ == "__main__":
    typer.run(main)
