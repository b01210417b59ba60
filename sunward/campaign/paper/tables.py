"""The paper's Table I and its claims, measured on a campaign's flights."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sunward.campaign.statistics import Interval, cell
from sunward.campaign.study import Trial
from sunward.campaign.worker import BRIGHT

Table = tuple[list[str], list[tuple[str, list[str]]]]
"""Headings, and each row's name with its cells."""

_PUBLISHED_REWARDS = {
    "leo": {"geometric": "200, 76, 82", "illumination": "200, 200, 22", "vae": "200, 196, 154"},
    "meo": {"geometric": "200, 87, 92", "illumination": "200, 200, 23", "vae": "200, 199, 150"},
    "geo": {"geometric": "200, 88, 97", "illumination": "200, 200, 22", "vae": "199, 194, 160"},
}
_PUBLISHED_BRIGHTNESS = {
    "geometric": ["0.04", "0.00", "6.0%", "83.5%"],
    "illumination": ["0.02", "0.00", "3.0%", "87.3%"],
    "vae": ["0.57", "0.71", "81.6%", "0.0%"],
}
_CLAIMS = {  # A policy, and the metric whose own policy it is set against.
    ("vae", "geometric"): "99.5% to 100%",
    ("vae", "illumination"): "97% to 99.5%",
    ("geometric", "vae"): "22% to 61%",
    ("illumination", "vae"): "14% to 53%",
}
_BLACK = 0.01
_ALL = "all classes"


@dataclass(frozen=True, eq=False)
class Flight:
    """One run's result, with its details."""

    result: dict[str, Any]

    @property
    def admitted(self) -> list[dict[str, Any]]:
        """The POIs that have a picture."""
        return [poi for poi in self.result["pois"] if poi["brightness"] is not None]

    @property
    def coverage(self) -> float:
        """The share of the lightable POIs that the flight's own metric admitted."""
        figures = self.result["figures"]
        return figures["inspected_lightable"] / max(figures["lightable"], 1)

    def column(self, name: str) -> np.ndarray:
        """Return one value for each admitted POI."""
        return np.array([poi[name] for poi in self.admitted])

    def reward(self, metric: str) -> int:
        """Return J: how many POIs the flight inspected under a metric."""
        return len(self.result["rewards"][metric])


Flights = dict[str, dict[str, dict[int, Flight]]]
"""By case, then by the metric that steered, then by seed."""


def group(trials: list[Trial], results: list[dict[str, Any]]) -> Flights:
    """Sort the flights that reached their end and admitted a POI."""
    flights: Flights = {}
    for trial, result in zip(trials, results, strict=True):
        if "pois" in result and (flight := Flight(result)).admitted:
            case = ", ".join(label for label in trial.labels if not label.startswith("metric="))
            policies = flights.setdefault(case or "all", {})
            policies.setdefault(result["figures"]["metric"], {})[trial.seed] = flight
    return flights


def tables(flights: Flights, metrics: list[str]) -> dict[str, Table]:
    """Return every table by its title. A cell is the median over seeds, with its interval."""
    return {
        "Table I: POIs inspected under each reward": _rewards(flights, metrics),
        "Rewards kept, as a share of that reward's own policy": _claims(flights, metrics),
        "Brightness of each POI when it was admitted": _brightness(flights),
        "Mean brightness of the POIs that geometric admitted above 0.25": _adequate(flights),
        "Mean brightness by class, over all flights": _classes(flights),
    }


def markdown(titled: dict[str, Table]) -> str:
    """Return the tables as one page."""
    lines = []
    for title, (headings, rows) in titled.items():
        grid = [headings, ["---"] * len(headings), *([name, *cells] for name, cells in rows)]
        lines += [f"## {title}", "", *(f"| {' | '.join(cells)} |" for cells in grid), ""]
    return "\n".join(lines)


def _cell(values: Iterable[Any], form: str) -> str:
    return cell(Interval.of(values), form)


def _rewards(flights: Flights, metrics: list[str]) -> Table:
    rows = []
    for case, policies in flights.items():
        for policy, seeds in policies.items():
            cells = [_cell((f.result["figures"]["lightable"] for f in seeds.values()), ".0f")]
            cells += [_cell((f.coverage for f in seeds.values()), ".0%")]
            cells += [_cell((f.reward(name) for f in seeds.values()), ".0f") for name in metrics]
            published = _PUBLISHED_REWARDS.get(case, {}).get(policy, "")
            rows.append((f"{case}, {policy}", [*cells, published]))
    headings = [
        "Case, policy",
        "Lightable",
        "Of those, inspected",
        *(f"J {name}" for name in metrics),
        "Paper's J1, J2, J3",
    ]
    return headings, rows


def _claims(flights: Flights, metrics: list[str]) -> Table:
    claims = {pair: text for pair, text in _CLAIMS.items() if pair[1] in metrics}
    rows = [("paper", list(claims.values()))]
    for case, policies in flights.items():
        cells = []
        for policy, metric in claims:
            both = _paired(policies, policy, metric)
            cells.append(_cell((a.reward(metric) / b.reward(metric) for a, b in both), ".0%"))
        rows.append((case, cells))
    return ["Case", *(f"{policy} under J {metric}" for policy, metric in claims)], rows


def _paired(policies: dict[str, dict[int, Flight]], a: str, b: str) -> list[tuple[Flight, Flight]]:
    others = policies.get(b, {})
    return [(f, others[seed]) for seed, f in policies.get(a, {}).items() if seed in others]


def _brightness(flights: Flights) -> Table:
    figures: dict[str, tuple[Callable[[Flight], Any], str]] = {
        "Mean": (lambda f: f.column("brightness").mean(), ".2f"),
        "Median": (lambda f: np.median(f.column("brightness")), ".2f"),
        f"Above {BRIGHT}": (lambda f: np.mean(f.column("brightness") > BRIGHT), ".0%"),
        "Black": (lambda f: np.mean(f.column("brightness") < _BLACK), ".0%"),
        "In eclipse": (lambda f: np.mean(f.column("sun_fraction") == 0), ".0%"),
        "Not lightable": (lambda f: 1 - f.column("lightable").mean(), ".0%"),
        "Legible": (lambda f: f.column("legible").mean(), ".0%"),
    }
    rows = [
        (f"paper, {name}", [*cells, "", "", ""]) for name, cells in _PUBLISHED_BRIGHTNESS.items()
    ]
    for case, policies in flights.items():
        for policy, seeds in policies.items():
            cells = [_cell(map(figure, seeds.values()), form) for figure, form in figures.values()]
            rows.append((f"{case}, {policy}", cells))
    return ["Case, policy", *figures], rows


def _adequate(flights: Flights) -> Table:
    rows = [("paper", ["12", "0.66", "0.50"])]
    for case, policies in flights.items():
        found = []
        for geometric, vae in _paired(policies, "geometric", "vae"):
            theirs = {poi["id"]: poi["brightness"] for poi in vae.admitted}
            bright = [p for p in geometric.admitted if p["brightness"] > BRIGHT]
            if both := [(p["brightness"], theirs[p["id"]]) for p in bright if p["id"] in theirs]:
                found.append((len(both), *np.mean(both, axis=0)))
        forms = enumerate((".0f", ".2f", ".2f"))
        rows.append((case, [_cell((row[k] for row in found), form) for k, form in forms]))
    return ["Case", "POIs that vae admitted too", "In geometric's picture", "In vae's"], rows


def _classes(flights: Flights) -> Table:
    """Beside each policy's mean stands a ceiling: the brightest that any policy saw each POI."""
    names = list(dict.fromkeys(policy for policies in flights.values() for policy in policies))
    levels: dict[tuple[str, str], list[float]] = defaultdict(list)
    best: dict[str, list[float]] = defaultdict(list)
    for policies in flights.values():
        same_start = defaultdict(list)
        for policy, seeds in policies.items():
            for seed, flight in seeds.items():
                same_start[seed].append(flight.result)
                for poi, kind in ((p, k) for p in flight.admitted for k in (p["class"], _ALL)):
                    levels[kind, policy].append(poi["brightness"])
        for results in same_start.values():
            for poi in (poi for poi in results[0]["pois"] if poi["lightable"]):
                for kind in (poi["class"], _ALL):
                    best[kind].append(max(result["brightest"][poi["id"]] for result in results))
    rows = []
    for kind in sorted(best, key=lambda kind: -len(best[kind])):
        columns = [*(levels[kind, policy] for policy in names), best[kind]]
        means = [f"{np.mean(column):.2f}" if column else "-" for column in columns]
        rows.append((kind, [f"{len(best[kind]) / len(best[_ALL]):.0%}", *means]))
    return ["Class", "Share of lightable POIs", *names, "Brightest frame of any policy"], rows
