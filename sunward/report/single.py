"""report.html: the page for one run."""

from pathlib import Path
from typing import Any

from gnc_core.errors import InputError
from inspection_scene.craft.chaser import chaser_parts
from inspection_scene.load.target import load_target
from sunward.mission.settings import Mission
from sunward.record.folder import Run
from sunward.report import answer, flight, surface
from sunward.report.margins import margin_rows
from sunward.report.mesh import mesh_data
from sunward.report.page import page_path, write_page
from sunward.report.photos import write_photo_report
from sunward.report.pictures import read_pictures
from sunward.report.remarks import aftermath, remarks


def finish_run(folder: Path) -> Run:
    """Return the run in a folder that its recorder has done with, adding the report if it asks."""
    run = Run(folder)
    if run.mission.record.report:
        write_report(run)
    return run


def write_report(
    run: Run, out: Path | None = None, target: Path | None = None, changed_model: bool = False
) -> Path:
    """Write the run's report to `out`, or to report.html in its folder.

    `target` is where its model is now. A page with no model never replaces a file.
    """
    if run.is_from_pictures:
        return write_photo_report(run, out)
    path = page_path(out or run.folder / "report.html", "report")
    meshes, notes = _target(run, path, target, changed_model)
    pictures, camera = read_pictures(run), run.mission.camera
    if pictures.unreadable:
        notes.append(
            f"{len(pictures.unreadable)} of the frames cannot be read, such as "
            f"{min(pictures.unreadable)}. Their POIs have no picture here."
        )
    if not camera.enabled:
        notes.append("The camera was off (camera.enabled), so there are no pictures.")
    states = [answer.state_of(poi, run) for poi in run.pois]
    columns = {key: [poi[key] for poi in run.pois] for key in run.pois[0] if key != "reason"}
    return write_page(
        "report.html",
        path,
        name=run.folder.resolve().name,
        summary=run.summary,
        warning=answer.warning(run),
        notes=notes,
        remarks=remarks(run),
        aftermath=aftermath(run),
        figures=answer.figures(run),
        surface=surface.has_map(run) and surface.section(run, surface.finding_pictures(run)),
        margins=margin_rows(run.summary),
        events=[(answer.duration(e["t_s"]), e["event"]) for e in run.summary["events"]],
        facts=answer.flattened(run.summary),
        data={
            "pois": columns | {"state": states},
            "states": answer.tally(states),
            "target": meshes,
            "chaser": mesh_data(chaser_parts(1.0)),
            "path": flight.path_data(run),
            "curves": flight.curves(run),
            "frames": pictures.frames,
            "closeUps": pictures.close_ups,
            "looks": pictures.looks,
            "frameSize": [camera.width_px, camera.height_px],
        },
    )


def _target(
    run: Run, path: Path, moved: Path | None, changed_model: bool
) -> tuple[list[dict[str, Any]], list[str]]:
    """Return the meshes of the model that was flown, and what to tell the reader about it."""
    try:
        model = load_target(with_target(run.mission, moved).target)
    except InputError as error:
        fault, fix = f"The target's model cannot be loaded. {error}", ""
    else:
        if model.sha256 == run.summary["model_sha256"]:
            return mesh_data(model.parts), list(model.notes)
        fault, fix = "The target's model has changed since this run.", ", or add --changed-model"
        if changed_model:
            return mesh_data(model.parts), [f"{fault} The 3D view shows the new one.", *model.notes]
    fix = f"Give the model that was flown with --target{fix}."
    if moved:
        raise InputError(f"{fault} {fix}")
    if path.exists():
        raise InputError(
            f"'{path}' is kept, as a new page would have no model. {fault} {fix} For a page "
            "without it, give --out a new file."
        )
    return [], [f"{fault} The 3D view shows the POIs without it."]


def with_target(mission: Mission, file: Path | None) -> Mission:
    """Return the mission with its model at another path, if one is given."""
    if file is None:
        return mission
    moved = mission.target.model_copy(update={"file": file.absolute()})
    return mission.model_copy(update={"target": moved})
