"""From pictures to a folder of results."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from gnc_core.errors import InputError
from inspection_scene.load.target import load_target
from inspection_scene.model import TargetModel
from sunward.console import print_target, progress_bar
from sunward.interrupts import stoppable
from sunward.mission.file import overridden
from sunward.photos.baseline import FILE, Baseline
from sunward.photos.results import write_results
from sunward.photos.settings import Inspection
from sunward.photos.sources import opened
from sunward.photos.survey import Survey, Track
from sunward.record.folder import Run, check_unused, create_folder
from sunward.report.photos import write_photo_report


@stoppable()
def inspect(
    photos: str | Path,
    overrides: Mapping[str, object] | None = None,
    baseline: str | Path | None = None,
    out: str | Path | None = None,
    verbose: bool = False,
) -> Run:
    """Search a folder or a bag of pictures, into a new folder: `out`, or one under ./runs.

    Overrides are keyed like "target.file". The baseline is an earlier result of this function, the
    pictures of an earlier survey, or the folder of a flight.
    """
    settings = overridden(Inspection, {}, overrides or {})
    if settings.render.engine != "mitsuba":
        raise InputError("Pictures are compared with Mitsuba's renders. Remove 'render.engine'.")
    earlier, folder = (
        None if path is None else Path(path).expanduser() for path in (baseline, out)
    )
    check_unused(folder)
    if earlier and not earlier.exists():
        raise InputError(f"There is no '{earlier}'. Give --baseline an earlier survey or flight.")
    model = load_target(settings.target)
    if verbose:
        print_target(model)
    with (
        progress_bar(verbose) as bar,
        opened(Path(photos).expanduser(), settings.photos, model) as album,
    ):
        task = bar.add_task("Reading")

        def track(items: list[int], text: str) -> Iterable[int]:
            bar.reset(task, total=len(items), description=text)
            return bar.track(items, task_id=task)

        stored = Baseline.load(earlier, model) if earlier and (earlier / FILE).is_file() else None
        survey = Survey(album, settings, model)
        survey.place(track)
        if earlier and not stored:
            stored = _learned(earlier, settings, model, track)
        survey.search(stored, track)
        write_results(survey, folder := create_folder(folder, "inspect", "looks"), earlier, track)
    write_photo_report(run := Run(folder))
    return run


def _learned(source: Path, settings: Inspection, model: TargetModel, track: Track) -> Baseline:
    try:
        with opened(source, settings.photos, model) as album:
            survey = Survey(album, settings, model)
            survey.place(track)
            survey.search(None, track)
    except InputError as error:
        raise InputError(f"The baseline cannot be used. {error}") from error
    return Baseline(survey.examiner.appearance, survey.response.finish)
