"""The paper's Fig. 4 and Fig. 5, drawn from a campaign's flights."""

import base64
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image

from sunward.campaign.paper.tables import Flight, Flights, group, markdown, tables
from sunward.campaign.statistics import Interval
from sunward.campaign.study import Trial
from sunward.campaign.worker import BRIGHT, FRAME_TIMES_S
from sunward.record.folder import write_whole

_MAX_CASES = 8
_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
}


def write_paper(trials: list[Trial], results: list[dict[str, Any]], folder: Path) -> dict[str, Any]:
    """Write tables.md and the figures, and return them for the report."""
    if not (flights := group(trials, results)):
        return {}
    metrics = list(next(result["rewards"] for result in results if "rewards" in result))
    titled, pictures = tables(flights, metrics), {}
    write_whole(folder / "tables.md", markdown(titled))
    with rc_context(_STYLE):  # type: ignore[arg-type]
        for stem, title, figure in _figures(dict(list(flights.items())[:_MAX_CASES]), metrics):
            figure.savefig(path := folder / f"{stem}.png", dpi=100)
            pictures[title] = base64.b64encode(path.read_bytes()).decode()
    return {"tables": titled, "pictures": pictures}


def _figures(flights: Flights, metrics: list[str]) -> Iterator[tuple[str, str, Figure]]:
    policies = list(dict.fromkeys(policy for case in flights.values() for policy in case))
    yield "brightness", "Fig. 5: brightness at admission", _histograms(flights, policies)
    yield "rewards", "Fig. 5: rewards over time", _curves(flights, policies, metrics)
    for number, (case, by_policy) in enumerate(flights.items(), 1):
        yield f"frames-{number}", f"Fig. 4: frames in the case {case}", _frames(by_policy)


def _grid(
    rows: int, columns: int, inches: tuple[float, float], **shared: Any
) -> tuple[Figure, Any]:
    figure = Figure((columns * inches[0], rows * inches[1] + 0.5), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def _histograms(flights: Flights, policies: list[str]) -> Figure:
    figure, axes = _grid(len(flights), len(policies), (2.3, 1.5), sharex=True, sharey="row")
    for row, (case, by_policy) in zip(axes, flights.items(), strict=True):
        row[0].set_ylabel(case)
        for policy, seeds in by_policy.items():
            k = policies.index(policy)
            levels = np.concatenate([flight.column("brightness") for flight in seeds.values()])
            shares = np.full(len(levels), 100 / len(levels))
            row[k].hist(levels, np.linspace(0, 1, 21), weights=shares, color=f"C{k}")
            row[k].axvline(BRIGHT, color="0.4", linestyle=":", linewidth=1)
            mean = f"mean {levels.mean():.2f}"
            row[k].text(0.98, 0.95, mean, ha="right", va="top", transform=row[k].transAxes)
            axes[0, k].set_title(policy)
    figure.supxlabel(f"Brightness when admitted, all seeds together. Dotted: {BRIGHT}.", size=9)
    figure.supylabel("% of admitted POIs", size=9)
    return figure


def _curves(flights: Flights, policies: list[str], metrics: list[str]) -> Figure:
    figure, axes = _grid(len(flights), len(metrics), (2.0, 1.7), sharex=True, sharey=True)
    every = [f for case in flights.values() for seeds in case.values() for f in seeds.values()]
    end = max(_orbits(flight, flight.result["figures"]["sim_time_s"]) for flight in every)
    orbits, lines = np.linspace(0, end, 200), {}
    for row, (case, by_policy) in zip(axes, flights.items(), strict=True):
        row[0].set_ylabel(case)
        for ax, metric in zip(row, metrics, strict=True):
            for policy, seeds in by_policy.items():
                gained = [_orbits(f, f.result["rewards"][metric]) for f in seeds.values()]
                counts = np.array([np.searchsorted(g, orbits, "right") for g in gained])
                spread = [(i.low, i.median, i.high) for i in map(Interval.of, counts.T) if i]
                (low, median, high), color = np.transpose(spread), f"C{policies.index(policy)}"
                ax.fill_between(orbits, low, high, color=color, alpha=0.13, linewidth=0)
                (lines[policy],) = ax.plot(orbits, median, color=color, linewidth=1.3)
    for ax, metric in zip(axes[0], metrics, strict=True):
        ax.set_title(f"J {metric}")
    labels = [f"{policy} policy" for policy in lines]
    figure.legend(lines.values(), labels, loc="outside upper center", ncols=6, frameon=False)
    figure.supxlabel("Orbits. Lines are medians over seeds, and bands their intervals.", size=9)
    figure.supylabel("POIs inspected", size=9)
    return figure


def _orbits(flight: Flight, t_s: Any) -> np.ndarray:
    return np.array(t_s) * flight.result["figures"]["mean_motion_radps"] / (2 * np.pi)


def _frames(by_policy: dict[str, dict[int, Flight]]) -> Figure:
    figure, axes = _grid(len(FRAME_TIMES_S), len(by_policy), (2.0, 2.15))
    for column, (policy, seeds) in zip(axes.T, by_policy.items(), strict=True):
        flight = next(iter(seeds.values()))
        for ax, name in zip(column, flight.result["frame_names"], strict=True):
            ax.set_axis_off()
            if name is None:
                continue
            ax.imshow(Image.open(io.BytesIO(base64.b64decode(flight.result["pngs"][name]))))
            pois = [poi for poi in flight.admitted if poi["frame"] == name]
            u_px, v_px = ([poi[key] for poi in pois] for key in ("u_px", "v_px"))
            colors = ["#3dff8f" if poi["legible"] else "#ff4d4d" for poi in pois]
            ax.scatter(u_px, v_px, s=45, facecolors="none", edgecolors=colors, linewidths=1)
            ax.set_title(f"{policy}, {pois[0]['t_s']:.0f} s" if pois else policy, size=9)
    times = ", ".join(map(str, FRAME_TIMES_S))
    figure.supxlabel(
        f"The next frames to admit a POI from {times} s. Green: legible. Red: not.", size=9
    )
    return figure
