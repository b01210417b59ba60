"""What the user sees in the terminal. Users' text is never read as markup."""

from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from sunward.assembly import Assembly
from sunward.run_folder import Run

OUT = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bar(show: bool = True) -> Progress:
    """Return a progress display that leaves nothing behind."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    return Progress(*columns, console=OUT, transient=True, disable=not (show and OUT.is_terminal))


def print_target(assembly: Assembly) -> None:
    """Say what was loaded, so that a wrong scale is seen before the flight."""
    model = assembly.model
    size = " x ".join(f"{extent_m:.3g}" for extent_m in model.extents_m)
    OUT.print(f"Target     {model.name}: {size} m, {len(model.classes)} classes")
    for note in model.notes:
        OUT.print(f"Note       {note}")


def _damage(s: dict[str, Any]) -> str:
    verdicts, lines = s["verdicts"], ""
    if verdicts["not_checked"] < s["inspected"]:
        lines = (
            f"Damage     {verdicts['suspect']} suspect, {verdicts['needs_second_look']} without a "
            f"second look, {verdicts['not_seen_well_enough']} not seen well enough, "
            f"{verdicts['nominal']} nominal ({s['checked_area_share']:.1%} of the surface)\n"
        )
    if s["damage_planted"]:
        lines += (
            f"Planted    at {s['damage_planted']} POIs, of which {s['damage_planted_inspected']} "
            f"inspected and {s['damage_flagged'] - s['damage_flagged_sound']} flagged; "
            f"{s['damage_flagged_sound']} sound POIs flagged\n"
        )
    return lines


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
    OUT.print(
        f"{s['status'].capitalize():<11}after {s['sim_time_s']:.0f} s: {ending}\n"
        f"Inspected  {s['inspected_lightable']} of {s['lightable']} lightable POIs "
        f"({s['inspected']} of {s['pois']} in all) with {s['metric']} and {s['planner']}\n"
        f"{_damage(s)}"
        f"t95        {t95}{bound}\n"
        f"Delta-v    {s['delta_v_mps']:.3g} m/s\n"
        f"Closest    {s['min_range_m'] or 0:.3g} m (keep-out {s['keep_out_radius_m']:.3g} m)\n"
        f"Frames     {s['frames']}, {source}\n"
        f"Results    {run.folder}"
    )
