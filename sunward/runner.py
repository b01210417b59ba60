"""From a mission to a run folder."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from gnc_core.messages import Step
from sunward.assembly import Assembly
from sunward.console import print_target, progress_bar
from sunward.interrupts import stoppable, uninterrupted
from sunward.loop import fly
from sunward.mission.settings import Mission
from sunward.preflight import preflight, refuse
from sunward.record.bag import FlightLog
from sunward.record.folder import Run, check_unused, create_run_folder
from sunward.record.recorder import Recorder, provenance
from sunward.report.single import finish_run
from sunward.training.train import ensure_trained


def prepare(mission: Mission, out: Path | None, verbose: bool) -> tuple[Assembly, Path]:
    """Do all that can refuse a mission, and only then create its run folder."""
    check_unused(out)
    assembly = Assembly(mission).resolve()
    if verbose:
        print_target(assembly)
    refuse(preflight(assembly))
    assembly.check()
    ensure_trained(assembly, verbose)
    assembly.metric(mission.metric)
    assembly.metric(mission.forecast or mission.metric)
    assembly.lightable  # noqa: B018  It is slow, and a folder should not be without a summary.
    folder = create_run_folder(assembly.mission, out)
    Recorder(assembly, folder, {"renderer": None})  # So that a run killed as it starts opens too.
    return assembly, folder


def run(mission: Mission, out: str | Path | None = None, verbose: bool = False) -> Run:
    """Fly a mission in this process, into a new folder: `out`, or one under ./runs."""
    return record(*prepare(mission, None if out is None else Path(out), verbose), verbose)


@stoppable()
def record(
    assembly: Assembly, folder: Path, verbose: bool, watch: Callable[[Step], None] | None = None
) -> Run:
    """Fly a prepared mission into its folder. `watch` sees each step."""
    facts = provenance(assembly)
    recorder, ending = Recorder(assembly, folder, facts), ""
    try:
        with progress_bar(verbose) as bar, FlightLog(assembly, folder, facts) as log:
            task = bar.add_task("Flying", total=assembly.ephemeris.duration_s)
            for step in fly(assembly):
                with uninterrupted():  # Half of a record would spoil the bag.
                    last = recorder.step(step)
                    log.step(step, recorder.inspected_s)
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
