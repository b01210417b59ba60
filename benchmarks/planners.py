"""Summarise a planner study: a table for planners.yaml, or a plot for the shipped `planners`."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from pyarrow import parquet


def read(folder: Path) -> list[dict]:
    """Return a campaign's rows, with a run that never reached t95 counted as its duration."""
    rows = parquet.read_table(folder / "results.parquet").to_pylist()
    return [row | {"t95_s": row["t95_s"] or row["duration_s"]} for row in rows]


def table(greedy_rows: list[dict], rows: list[dict]) -> None:
    """Print medians of ratios, each between two runs with the same target and seed."""

    def key(row: dict) -> tuple:
        return row["case"].split(",")[0], row["target_motion.mode"], row["seed"]

    greedy = {key(row): row for row in greedy_rows if row["planner"] == "greedy"}
    groups = defaultdict(list)
    for row in (row for row in rows if row["planner"] == "lookahead"):
        base, (case, mode, _) = greedy[key(row)], key(row)
        figures = [row[name] / base[name] for name in ("delta_v_mps", "t95_s")]
        figures += [row["t95_bound_s"] / run["t95_s"] for run in (base, row)]
        for group in (f"{case}, {mode}", f"All, {mode}", "All"):
            groups[group].append([*figures, row["coverage"], base["coverage"]])
    print("| Runs | Delta-v | t95 | Bound / greedy's t95 | Bound / t95 | Coverage | Greedy's |")
    print("|---" * 7 + "|")
    for group in sorted(groups, key=lambda name: (name.startswith("All"), name == "All")):
        medians = np.median(groups[group], axis=0)
        cells = [f"{ratio:.2f}" for ratio in medians[:4]] + [f"{c:.1%}" for c in medians[4:]]
        print(f"| {group} | {' | '.join(cells)} |")
    print(f"{sum(row['status'] != 'flown' for row in rows)} of {len(rows)} runs failed.")


def plot(rows: list[dict], path: Path) -> None:
    """Draw each run, and join the medians of each planner's cases."""
    from matplotlib.figure import Figure

    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "Delta-v (m/s)", "ylabel": "t95 (orbits)"})
    labels = {"greedy": "orbits for a transfer", "lookahead": "weight on time"}
    for planner, colour in (("greedy", "tab:orange"), ("lookahead", "tab:blue")):
        cases = defaultdict(list)
        for row in (row for row in rows if row["planner"] == planner):
            orbits = row["t95_s"] * row["mean_motion_radps"] / (2 * np.pi)
            cases[row["case"]].append((row["delta_v_mps"], orbits))
        medians = np.array([np.median(points, axis=0) for points in cases.values()])
        axes.scatter(*np.concatenate(list(cases.values())).T, 12, colour, alpha=0.3, linewidths=0)
        axes.plot(*medians.T, "o-", color=colour, label=f"{planner}, by {labels[planner]}")
        for case, point in zip(cases, medians, strict=True):
            axes.annotate(case.split()[-1], point, (6, 5), textcoords="offset points", color=colour)
    bound = np.median([row["t95_bound_s"] * row["mean_motion_radps"] / (2 * np.pi) for row in rows])
    axes.axhline(bound, color="grey", linestyle=":", label="the light's bound")
    axes.set(xlim=0, ylim=0)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def main() -> None:
    """Print the table, or draw the plot."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a campaign's folder")
    parser.add_argument("--greedy", type=Path, help="another campaign that holds greedy's runs")
    parser.add_argument("--plot", type=Path, help="draw the trade into this PNG file instead")
    arguments = parser.parse_args()
    if arguments.plot:
        plot(read(arguments.results), arguments.plot)
    else:
        table(read(arguments.greedy or arguments.results), read(arguments.results))


if __name__ == "__main__":
    main()
