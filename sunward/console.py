"""What the user sees in the terminal. Users' text is never read as markup."""

from collections.abc import Iterator
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from gnc_core.spreadsheet import one_line
from inspection_scene.model import TargetModel
from sunward.preflight import Check
from sunward.record.folder import Run
from sunward.report.photos import caveat, left_out
from sunward.report.remarks import aftermath, misses, remarks
from sunward.report.surface import has_map, lightable_share, percent, planted, shares

_FINDINGS_SHOWN, _LEFT_OUT_SHOWN, _CHECKED = 5, 10, ("clear", "suspect")
OUT = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bar(show: bool = True) -> Progress:
    """Return a progress display that leaves nothing behind."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    return Progress(*columns, console=OUT, transient=True, disable=not (show and OUT.is_terminal))


def print_target(model: TargetModel) -> None:
    """Say what was loaded, so that a wrong scale is seen before the flight."""
    size = " x ".join(f"{extent_m:.3g}" for extent_m in model.extents_m)
    OUT.print(f"Target     {model.name}: {size} m, {len(model.classes)} classes")
    for note in model.notes:
        OUT.print(f"Note       {note}")


def print_checks(checks: list[Check], lens_was_chosen: bool) -> None:
    """Say what the camera resolves, and how long a survey should take."""
    for check in checks:
        if check.subject in ("Camera", "Survey"):
            chosen = check.subject == "Camera" and lens_was_chosen
            OUT.print(
                f"{check.subject:<11}{'No lens was given, so one was chosen. ' * chosen}{check}"
            )


def _surface(run: Run) -> Iterator[tuple[str, str]]:
    s = run.summary
    doubts = s["findings"] - s["findings_suspect"]
    yield "Findings", f"{s['findings_suspect']} suspect, and {doubts} that need a second look"
    for f in run.findings[:_FINDINGS_SHOWN]:
        part, place = one_line(f["part"] or ""), f"{f['x']:.4g}, {f['y']:.4g}, {f['z']:.4g}"
        yield (
            "",
            f"{f['id']}: {f['verdict']}, {f['size_m']} m, {f['kind']}, on {part} at {place}",
        )
    if s["findings"] > _FINDINGS_SHOWN:
        yield "", f"findings.csv has {s['findings'] - _FINDINGS_SHOWN} more"
    lit, whole = percent(lightable_share(s)), percent(s["checked_area_share"])
    yield (
        "Checked",
        f"{lit} of the lightable area, and "
        * (not run.is_from_pictures)
        + f"{whole} of all {s['area_m2']:.4g} m2, for damage of "
        f"{s['feature_size_m']:.2g} m and wider",
    )
    left = sorted((each for each in shares(s) if each.name not in _CHECKED), key=lambda x: -x.share)
    yield "Unchecked", ", ".join(f"{percent(each.share)} {each.name}" for each in left)
    yield "Planted", planted(s)


def _damage(s: dict[str, Any]) -> Iterator[tuple[str, str]]:
    verdicts = s["verdicts"]
    if verdicts["not_checked"] < s["inspected"]:
        yield (
            "Damage",
            f"{verdicts['suspect']} suspect, {verdicts['needs_second_look']} without a "
            f"second look, {verdicts['not_seen_well_enough']} not seen well enough, "
            f"{verdicts['nominal']} nominal ({s['checked_area_share']:.1%} of the surface)",
        )
    if s["damage_planted"]:
        yield (
            "Planted",
            f"at {s['damage_planted']} POIs, of which {s['damage_planted_inspected']} "
            f"inspected and {s['damage_flagged'] - s['damage_flagged_sound']} flagged; "
            f"{s['damage_flagged_sound']} sound POIs flagged",
        )


def print_inspection(run: Run) -> None:
    """Say what a survey from pictures found."""
    s, unused = run.summary, left_out(run)
    rows = [
        *_surface(run),
        ("Note", caveat(run)),
        ("Pictures", f"{s['pictures_used']} of {s['pictures']} were used"),
        *(("Left out", one_line(f"{r['file']}: {r['reason']}")) for r in unused[:_LEFT_OUT_SHOWN]),
        (
            "",
            f"poses.csv has {len(unused) - _LEFT_OUT_SHOWN} more" * (len(unused) > _LEFT_OUT_SHOWN),
        ),
    ]
    _print(run, rows)


def _print(run: Run, rows: list[tuple[str, str]]) -> None:
    rows = [*rows, ("Results", str(run.folder))]
    OUT.print("\n".join(f"{label:<11}{text}" for label, text in rows if text))


def print_summary(run: Run) -> None:
    """Say how a run went."""
    s = run.summary
    t95 = "not reached" if s["t95_s"] is None else f"{s['t95_s']:.0f} s"
    bound = "" if s["t95_bound_s"] is None else f" (the light allows {s['t95_bound_s']:.0f} s)"
    ending = s["ending"] or "cut short"
    sources = {None: "not rendered", "isaac": "from Isaac Sim", "external": "from outside"}
    source = sources.get(s["renderer"], f"from Mitsuba {s['renderer']}")
    if s["renderer"] == "scalar_rgb":
        source += " (the slow one; `sunward doctor` says how to speed it up)"
    missed = ", ".join(f"{count} {reason}" for reason, count in misses(run))
    rows = [
        *(_surface(run) if has_map(run) else ()),
        (s["status"].capitalize(), f"after {s['sim_time_s']:.0f} s: {ending}"),
        (
            "Inspected",
            f"{s['inspected']} of {s['pois']} POIs, with {s['metric']} and {s['planner']}",
        ),
        ("Missed", missed and f"{s['pois'] - s['inspected']}: {missed}"),
        *(("Note", remark) for remark in remarks(run)),
        *(() if has_map(run) else _damage(s)),
        ("t95", f"{t95} for the {s['lightable']} lightable POIs{bound}"),
        ("Delta-v", f"{s['delta_v_mps']:.3g} m/s"),
        ("Closest", f"{s['min_range_m'] or 0:.3g} m (keep-out {s['keep_out_radius_m']:.3g} m)"),
        ("Afterwards", aftermath(run)),
        ("Frames", f"{s['frames']}, {source}"),
    ]
    _print(run, rows)
