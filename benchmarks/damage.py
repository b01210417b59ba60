"""How much area is checked, how much planted damage is found, and how much is found that is not.

python benchmarks/damage.py MODELS OUT.jsonl [--targets NAME]... [--seeds N] [--flights KIND]...

Pointing, albedo and Sun errors are on. It resumes a file, and prints the figures of docs/damage.md.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import pairwise, product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import typer

import sunward
from gnc_core.errors import InputError
from orbit_sim.damage.settings import SHAPE_KINDS

TARGETS = {"gateway": None, "iss": 112.0, "terra": 14.0, "cloudsat": 5.5}
"""With their sizes in metres. No training or tuning saw the last two."""
FIRST_SEED = 30
ERRORS = {"truth.pointing_error_px": 2, "truth.albedo_error": 0.2, "truth.sun_error_deg": 1}
FLIGHTS: dict[str, dict[str, Any]] = {
    "sound": {},
    "planted": {"damage.count": 40},
    **{kind: {"damage.count": 1, "damage.kinds": [kind]} for kind in SHAPE_KINDS},
}
WIDTHS = (1, 1.5, 3, 10, 30.1)
"""The edges of the bins of width, in feature sizes."""
Row = dict[str, Any]


def fly(job: tuple[str, str, int], models: Path) -> Row:
    """Return a flight's summary, with what was planted and the part that was named for it."""
    flight, target, seed = job
    settings = ERRORS | FLIGHTS[flight] | {"seed": seed, "record": {"bag": False, "report": False}}
    if TARGETS[target]:
        settings["target"] = {"file": models / f"{target}.glb", "size_m": TARGETS[target]}
    with TemporaryDirectory() as folder:
        try:
            run = sunward.run(sunward.load_mission("leo", settings), Path(folder, "run"))
        except InputError as error:  # Not every target has a place for every fault of shape.
            return {"job": job, "refused": str(error)}
        named = {finding["id"]: finding["part"] for finding in run.findings}
        planted = [piece | {"named": named.get(piece["finding"])} for piece in run.planted]
    return run.summary | {"job": job, "planted": planted}


def found(pieces: list[Row]) -> str:
    """Return how many pieces were found, and how many called clear."""
    outcomes = [piece["outcome"] for piece in pieces]
    hits, clear = outcomes.count("found"), outcomes.count("called clear")
    return f"{hits} of {len(pieces)} ({hits / max(len(pieces), 1):.1%}), {clear} called clear"


def lightable_pieces(rows: Iterable[Row]) -> list[Row]:
    """Return the pieces on lightable area, each with its width in feature sizes."""
    return [
        piece | {"features": piece["size_m"] / row["feature_size_m"]}
        for row in rows
        for piece in row["planted"]
        if piece["lightable"]
    ]


def report(rows: list[Row]) -> None:
    """Print the figures by target, by width and by kind."""
    by_flight = defaultdict(list)
    for row in rows:
        if "refused" in row:
            print(*row["job"], row["refused"])
        else:
            by_flight[row["job"][0]].append(row)
    for target in dict.fromkeys(row["job"][1] for row in rows):
        sound, planted = (
            [r for r in by_flight[k] if r["job"][1] == target] for k in list(FLIGHTS)[:2]
        )
        print(f"{target}: found {found(lightable_pieces(planted))}")
        for name, own in (("sound", sound), ("with damage", planted)):
            shares = [row["checked_lightable_area_m2"] / row["lightable_area_m2"] for row in own]
            print(f"  share of the lightable area checked, {name}: {np.round(shares, 3)}")
        for key in ("findings_false", "findings"):
            print(f"  {key} on sound flights: {[row[key] for row in sound]}")
        for key in ("findings_false", "checked_area_share", "frames", "delta_v_mps"):
            print(f"  {key} with damage: {[round(row[key], 2) for row in planted]}")
    pieces = lightable_pieces(by_flight["planted"])
    print(f"All: {found(pieces)}")
    for least, most in pairwise(WIDTHS):
        own = [p for p in pieces if least <= np.clip(p["features"], 1, 30) < most]
        print(f"{least} to {most:.3g} features: {found(own)}")
    for kind in sorted({piece["kind"] for piece in pieces}):
        print(f"{kind}: {found([piece for piece in pieces if piece['kind'] == kind])}")
    for kind in SHAPE_KINDS:
        own = [piece for row in by_flight[kind] for piece in row["planted"]]
        hits = [piece for piece in own if piece["outcome"] == "found"]
        named, same = sum(p["part_named"] for p in hits), sum(p["named"] == p["part"] for p in hits)
        print(f"{kind}: {found(own)}; {named} name a part of it, and {same} that at its site")
        print(f"  other findings: {[row['findings_false'] for row in by_flight[kind]]}")


def main(
    models: Path,
    out: Path,
    targets: Annotated[list[str] | None, typer.Option()] = None,
    flights: Annotated[list[str] | None, typer.Option()] = None,
    seeds: int = 5,
    workers: int = 2,
) -> None:
    """Fly what the file lacks, and report on all that it holds."""
    rows = [json.loads(line) for line in out.read_text().splitlines()] if out.exists() else []
    wanted = product(flights or FLIGHTS, targets or TARGETS, range(FIRST_SEED, FIRST_SEED + seeds))
    jobs = [job for job in wanted if list(job) not in [row["job"] for row in rows]]
    with get_context("spawn").Pool(workers) as pool, out.open("a") as file:
        for row in pool.imap_unordered(partial(fly, models=models.absolute()), jobs):
            rows.append(row)
            print(json.dumps(row), file=file, flush=True)
    report(sorted(rows, key=lambda row: list(row["job"])))


if __name__ == "__main__":
    typer.run(main)
