"""How much planted damage is flagged, and how many sound POIs, with the model errors on.

python benchmarks/damage.py [--metric NAME] [--target FILE --size METRES] [--seeds N...]
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from sunward.threads import use_one_blas_thread

HELD_OUT = "torn_foil"
"""No training or tuning run had this kind."""
SETTINGS = {
    "planner": "lookahead",
    "damage.count": 60,
    "truth.pointing_error_px": 2,
    "truth.albedo_error": 0.2,
    "truth.sun_error_deg": 1,
    "record.bag": False,
    "record.report": False,
}


def fly(settings: dict[str, object]) -> tuple[list[tuple[str, float, str]], list[dict]]:
    """Return the kind, width in features and verdict of each piece of damage that was planted,
    and the rows of the inspected POIs."""
    from sunward import runner
    from sunward.mission.file import load_mission

    with TemporaryDirectory() as scratch:
        sides, folder = runner.prepare(load_mission("leo", settings), Path(scratch), False)
        pois = runner.record(sides, folder, False).pois
    pieces = [
        (
            damage.kind,
            damage.size_m / sides.world.scene.feature_size_m,
            pois[damage.poi_id]["verdict"] or "not inspected",
        )
        for damage in sides.world.damage
    ]
    return pieces, [poi for poi in pois if poi["inspected"]]


def flagged(verdicts: list[str]) -> str:
    """Return how many are suspect, and all the verdicts."""
    counts = Counter(verdicts)
    share = counts["suspect"] / max(len(verdicts), 1)
    return f"{counts['suspect']} of {len(verdicts)} ({share:.1%})  {dict(counts.most_common())}"


def main() -> None:
    """Fly each seed, and print the pooled figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--metric")
    parser.add_argument("--target", type=Path)
    parser.add_argument("--size", type=float)
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    args = parser.parse_args()
    use_one_blas_thread()
    given = {"metric": args.metric, "target.file": args.target, "target.size_m": args.size}
    settings = SETTINGS | {key: value for key, value in given.items() if value is not None}
    flights = [fly(settings | {"seed": seed}) for seed in args.seeds]
    pieces, pois = ([row for flight in flights for row in flight[k]] for k in (0, 1))
    groups = {
        "All damage": [verdict for _, _, verdict in pieces],
        "Tuned kinds": [verdict for kind, _, verdict in pieces if kind != HELD_OUT],
        **{
            f"  {name}": [verdict for kind, _, verdict in pieces if kind == name]
            for name in sorted({kind for kind, _, _ in pieces} - {HELD_OUT})
        },
        f"Held out: {HELD_OUT}": [verdict for kind, _, verdict in pieces if kind == HELD_OUT],
        "Under 1.5 features": [verdict for _, width, verdict in pieces if width < 1.5],
        "POIs that it touches": [poi["verdict"] for poi in pois if poi["damage_planted"]],
        "Sound POIs": [poi["verdict"] for poi in pois if not poi["damage_planted"]],
    }
    for name, verdicts in groups.items():
        print(f"{name:22}{flagged(verdicts)}")


if __name__ == "__main__":
    main()
