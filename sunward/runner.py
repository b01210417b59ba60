"""From a mission to a run folder."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from gnc_core.messages import Step
from sunward.console import print_checks, print_target, progress_bar
from sunward.interrupts import stoppable, uninterrupted
from sunward.loop import fly
from sunward.mission.resolve import resolve
from sunward.mission.settings import Mission
from sunward.preflight import preflight, refuse
from sunward.record.bag import FlightLog
from sunward.record.folder import Run, check_unused, create_run_folder
from sunward.record.recorder import Recorder, provenance
from sunward.report.single import finish_run
from sunward.sides.together import Sides
from sunward.training.train import ensure_trained


def prepare(mission: Mission, out: Path | None, verbose: bool) -> tuple[Sides, Path]:
    """Do all that can refuse a mission, and only then create its run folder."""
    check_unused(out)
    sides = Sides(resolve(mission))
    if verbose:
        print_target(sides.flight.model)
    refuse(checks := preflight(sides.flight))
    if verbose:
        print_checks(
            checks, lens_was_chosen=not (mission.camera.fov_deg or mission.camera.lens_fov_deg)
        )
    sides.world.check()
    ensure_trained(sides.flight, verbose)
    sides.flight.metric(mission.metric)
    sides.flight.metric(mission.forecast or mission.metric)
    sides.grading.lightable  # noqa: B018  It is slow, and a folder must have a summary.
    folder = create_run_folder(sides.mission, out)
    Recorder(sides.grading, folder, {"renderer": None})  # So that a killed run opens too.
    return sides, folder


def run(mission: Mission, out: str | Path | None = None, verbose: bool = False) -> Run:
    """Fly a mission in this process, into a new folder: `out`, or one under ./runs."""
    return record(*prepare(mission, None if out is None else Path(out), verbose), verbose)


@stoppable()
def record(
    sides: Sides, folder: Path, verbose: bool, watch: Callable[[Step], None] | None = None
) -> Run:
    """Fly a prepared mission into its folder. `watch` sees each step."""
    facts = provenance(sides)
    recorder, ending = Recorder(sides.grading, folder, facts), ""
    try:
        with progress_bar(verbose) as bar, FlightLog(sides.grading, folder, facts) as log:
            task = bar.add_task("Flying", total=sides.world.ephemeris.duration_s)
            for step in fly(sides.flight, sides.world):
                with uninterrupted():  # Half of a record would spoil the bag.
                    last = recorder.step(step)
                    log.step(step, recorder.inspected_s, recorder.area)
                if watch:
                    watch(step)
                if step.observations is not None:
                    done = f"Flying: {np.isfinite(recorder.inspected_s).sum()} POIs inspected"
                    bar.update(task, completed=step.plan.t_s, description=done)
                if last:
                    break
        ending = last  # Only now is the bag whole.
    finally:
        with uninterrupted():
            recorder.save(ending)
    return finish_run(folder)
