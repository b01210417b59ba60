"""Fly whole missions, and count the illegible POIs and the coverage.

python benchmarks/legibility_flights.py MODELS TARGET... [--seeds N...] [--orbit leo] [--set K=V]
"""

import argparse
import tempfile
from pathlib import Path

from legibility_targets import mission_for

from sunward.mission.file import parse_overrides
from sunward.runner import run

RECORD = {"record.bag": False, "record.report": False, "record.can_be_legible": True}


def main() -> None:
    """Print a row for each flight."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--orbit", default="leo")
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    print(
        "| Target | Seed | Illegible of admitted | Inspected of can be legible "
        "| Inspected of lightable | Darkest | t95 (s) | Frames | Delta-v (m/s) |"
    )
    for target in arguments.targets:
        for seed in arguments.seeds:
            settings = {"seed": seed, "goal": "pois", **RECORD, **parse_overrides(arguments.set)}
            with tempfile.TemporaryDirectory() as folder:
                mission = mission_for(target, arguments.models, settings, arguments.orbit)
                result = run(mission, Path(folder) / "run")
                s = result.summary
                darkest = min((p["brightness"] for p in result.pois if p["inspected"]), default=0)
            print(
                f"| {target} | {seed} | {s['inspected'] - s['legible']} of {s['inspected']} "
                f"| {s['inspected_can_be_legible']} of {s['can_be_legible']} "
                f"| {s['inspected_lightable']} of {s['lightable']} | {darkest:.3f} "
                f"| {s['t95_s']} | {s['frames']} | {s['delta_v_mps']:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
