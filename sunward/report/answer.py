"""What a reader wants first: how the run went, and what to do about the POIs that it missed."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sunward.record.folder import Run
from sunward.report.margins import margin_rows
from sunward.report.surface import has_map, lightable_share, percent

_GREEN, _AMBER, _PINK, _BLUE, _GREY = "#22b573", "#f5a623", "#ec4f8f", "#6f9bff", "#a4adbd"
_RED, _VIOLET, _TEAL, _SAND = "#ff3b30", "#b565ff", "#3fc6d8", "#d9c88a"
STATES = {
    "suspect": (_RED, "Two looks from different sides differ from the model at the same place."),
    "needs second look": (
        _VIOLET,
        "One look differs from the model, and no second look settled it. Check the picture, or "
        "raise duration_orbits.",
    ),
    "nominal": (_GREEN, "They were seen well, and look as the model does."),
    "not seen well enough": (
        _TEAL,
        "They were inspected, but damage of the feature size could have gone unseen. Use a finer "
        "camera, or lower limits.max_range_m or limits.max_incidence_deg.",
    ),
    "inspected": (_GREEN, ""),
    "lightable": (_GREEN, "The Sun reaches them, and the camera can see them."),
    "out of time": (
        _AMBER,
        "They can be lit, but were never in a frame while lit. Raise duration_orbits.",
    ),
    "out of fuel": (
        _AMBER,
        "They can be lit, but the fuel ran out. Raise safety.delta_v_budget_mps.",
    ),
    "not reached": (_AMBER, "They can be lit, but the run stopped first. Fly it again."),
    "pictures not good enough": (
        _PINK,
        "They were in a frame while lit, but the metric admitted none. Check camera.exposure_ev "
        "and camera.blur_px, or raise duration_orbits.",
    ),
    "not lit in time": (
        _SAND,
        "The Sun reaches them only after this mission's end. Raise duration_orbits.",
    ),
    "never lit": (
        _BLUE,
        "The Sun never comes within 70° of their normal unshadowed. Change the target's attitude "
        "(target_motion) or the orbit's beta angle.",
    ),
    "never visible": (
        _GREY,
        "They cannot be seen from outside the keep-out sphere. Raise limits.max_range_m or "
        "limits.max_incidence_deg.",
    ),
}
"""The colour of each state that a POI can end in, and what it means for the reader."""


@dataclass(frozen=True)
class Figure:
    """One headline number."""

    label: str
    value: str
    detail: str
    alarm: bool = False


def state_of(poi: dict[str, Any], run: Run) -> str:
    """Return the key in STATES for a row of pois.csv."""
    if poi["inspected"]:
        return poi["verdict"] if poi["verdict"] in STATES else "inspected"
    stopped = run.summary["status"] != "flown" and poi["reason"] == "out of time"
    return "not reached" if stopped else poi["reason"]


def tally(states: list[str]) -> list[dict[str, Any]]:
    """Return each state that occurs, with its count, colour and advice."""
    counts = Counter(states)
    known = STATES | {name: (_GREY, "") for name in counts if name not in STATES}
    return [
        {"name": name, "count": counts[name], "color": color, "advice": advice}
        for name, (color, advice) in known.items()
        if counts[name]
    ]


def warning(run: Run) -> str:
    """Return why the run's results are not those of a whole, safe mission, or nothing."""
    summary = run.summary
    when = duration(summary["sim_time_s"])
    if summary["status"] == "incomplete":
        return (
            f"This run is incomplete: it was cut short at {when}, is still flying, or comes from "
            "a bag with steps missing."
        )
    if summary["status"] == "flown":
        return ""
    broken = [row["label"].lower() for row in margin_rows(summary) if row["broken"]]
    cause = f"it broke a safety margin ({'; '.join(broken)})" if broken else None
    cause = "the chaser entered the keep-out sphere" if _margin_m(summary) < 0 else cause
    return f"This run failed: {cause or summary['ending']}. It ended at {when}."


def figures(run: Run) -> list[Figure]:
    """Return the headline numbers."""
    s = run.summary
    left = s["lightable"] - s["inspected_lightable"]
    bound = s["t95_bound_s"]
    keep_out = f"keep-out radius {s['keep_out_radius_m']:.4g} m"
    return [
        *(_surface(s) if has_map(run) else ()),
        Figure(
            "Inspected",
            f"{s['inspected']} of {s['pois']}",
            "points of interest (POIs)",
            alarm=not s["inspected"],
        ),
        *(() if has_map(run) else [_damage(s)]),
        _legibility(s),
        Figure("Missed", str(s["pois"] - s["inspected"]), f"{left} of them were in reach and lit"),
        Figure(
            "Time to 95%",
            "not reached" if s["t95_s"] is None else duration(s["t95_s"]),
            "no POI is lightable" if bound is None else f"the light allows {duration(bound)}",
        ),
        Figure("Delta-v", f"{s['delta_v_mps']:.3g} m/s", f"in {duration(s['sim_time_s'])}"),
        Figure("Keep-out margin", "not flown", keep_out)
        if s["min_range_m"] is None
        else Figure("Keep-out margin", f"{_margin_m(s):.3g} m", keep_out, _margin_m(s) < 0),
    ]


def suspect_findings(s: dict[str, Any]) -> Figure:
    """Return the headline of a summary's findings."""
    detail = f"and {s['findings'] - s['findings_suspect']} that need a second look"
    return Figure("Suspect findings", str(s["findings_suspect"]), detail, bool(s["findings"]))


def _surface(s: dict[str, Any]) -> list[Figure]:
    of_all = f"of the lightable area; {percent(s['checked_area_share'])} of all"
    return [
        suspect_findings(s),
        Figure("Checked", percent(lightable_share(s)), of_all, alarm=lightable_share(s) < 0.5),
    ]


def _damage(s: dict[str, Any]) -> Figure:
    verdicts = s["verdicts"]
    if verdicts["not_checked"] == s["inspected"]:
        return Figure("Suspect", "not checked", "no frame was searched for damage")
    doubts = verdicts["needs_second_look"]
    detail = f"and {doubts} unconfirmed; " if doubts else ""
    detail += f"{s['checked_area_share']:.1%} of the surface was checked"
    return Figure("Suspect", str(verdicts["suspect"]), detail, bool(verdicts["suspect"] + doubts))


def _legibility(s: dict[str, Any]) -> Figure:
    if s.get("legible") is None:
        return Figure("Legible", "not judged", "the camera was off")
    detail = "admitted POIs pass the judge"
    if s["can_be_legible"] is not None:
        detail += f"; {s['can_be_legible']} of {s['pois']} can"
    alarm = s["legible"] < 0.95 * s["inspected"]
    return Figure("Legible", f"{s['legible']} of {s['inspected']}", detail, alarm)


def flattened(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the leaves of a nested dictionary by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        is_branch = isinstance(value, dict)
        flat |= flattened(value, f"{prefix}{key}.") if is_branch else {prefix + key: value}
    return flat


def duration(t_s: float) -> str:
    """Return a time in a unit that suits it."""
    if t_s < 120:
        return f"{t_s:.0f} s"
    return f"{t_s / 60:.1f} min" if t_s < 6 * 3600 else f"{t_s / 3600:.1f} h"


def _margin_m(summary: dict[str, Any]) -> float:
    return (summary["min_range_m"] or float("inf")) - summary["keep_out_radius_m"]
