"""What the terminal and report.html say of a survey from pictures."""

from pathlib import Path
from typing import Any

from gnc_core.survey import Area
from sunward.record.folder import Run
from sunward.report import surface
from sunward.report.answer import Figure, suspect_findings
from sunward.report.page import page_path, write_page
from sunward.report.pictures import data_url, open_picture

_MOST_OVERLAYS, _OVERLAY_PX, _OVERLAY_BYTES = 60, 480, 40_000
_ADVICE = surface.ADVICE | {
    Area.SUSPECT: "Two looks from different sides differ from what was expected there.",
    Area.NEEDS_SECOND_LOOK: "One look differs from what was expected, and no second look settled "
    "it. Check the picture, or take another from a different side.",
    Area.INCONCLUSIVE: "It was lit and resolved, but damage of the feature size might not have "
    "shown, as on thin struts, in glints or where the model fits badly. A baseline helps.",
    Area.TOO_SMALL: "It was seen only from too far, too slanted or out of focus.",
    Area.TOO_BRIGHT: "It was overexposed. Take it again with a shorter exposure.",
    Area.TOO_DARK: "It was too dark in every picture that shows it. Take it again in other light.",
    Area.NOT_IN_VIEW: "No picture that could be used shows it.",
}


def caveat(run: Run) -> str:
    """Return which findings may be no damage at all, or nothing."""
    ids = [str(f["id"]) for f in run.findings if f["compared_with"] == "model"]
    lacks = "may only be a marking, a finish or a part that the model lacks"
    if not ids:
        return ""
    if not run.summary["baseline"]:
        return f"There is no baseline, so every finding {lacks}."
    listed = ", ".join(ids[:10]) + f" and {len(ids) - 10} more" * (len(ids) > 10)
    return f"The baseline does not speak for the findings {listed}. Each {lacks}."


def left_out(run: Run) -> list[dict[str, Any]]:
    """Return the rows of poses.csv whose pictures were not used."""
    return [row for row in run.poses if row["reason"]]


def write_photo_report(run: Run, out: Path | None = None) -> Path:
    """Write the report to `out`, or to report.html in the folder."""
    s, shown = run.summary, run.findings[: surface.MAX_PICTURES]
    looks = {f["id"]: open_picture(run, f"looks/{f['id']}.png") for f in shown}
    drawn = sorted((row for row in run.poses if row["overlay"]), key=lambda row: not row["reason"])
    overlays = [(row, open_picture(run, row["overlay"])) for row in drawn[:_MOST_OVERLAYS]]
    unused = s["pictures"] - s["pictures_used"]
    return write_page(
        "photos.html",
        page_path(out or run.folder / "report.html", "report"),
        name=run.folder.resolve().name,
        summary=s,
        caveat=caveat(run),
        left_out=left_out(run),
        figures=[
            suspect_findings(s),
            Figure("Checked", surface.percent(s["checked_area_share"]), "of the outer area"),
            Figure(
                "Pictures used",
                f"{s['pictures_used']} of {s['pictures']}",
                f"{unused} left out",
                bool(unused),
            ),
        ],
        surface=surface.section(
            run, {k: surface.pair_url(a) for k, a in looks.items() if a}, _ADVICE
        ),
        overlays=[(row, data_url(a, _OVERLAY_PX, _OVERLAY_BYTES)) for row, a in overlays if a],
        data={},
    )
