"""From a bag to a run folder, with the recorded scores or with another metric's."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gnc_core.errors import InputError
from sunward.assembly import Assembly
from sunward.bag_reader import Bag, storage_files
from sunward.recorder import Recorder, provenance
from sunward.report.single import finish_run
from sunward.run_folder import Run, check_unused, create_run_folder
from sunward.training import ensure_trained


def open_run(source: Path, scratch: Path, target: Path | None = None) -> Run:
    """Return the run in a folder, or that in a bag, which is unpacked as recorded into scratch."""
    if not is_bag(source):
        return Run(source)
    bag, place = Bag(source), source.resolve()
    name = place.parent.name if place.name == "bag" else place.stem
    return Run(_replay(bag, _assembly(bag, target, bag.mission.metric), scratch / name, False))


def is_bag(path: Path) -> bool:
    """Return whether a path is a rosbag2 folder, or one of its files."""
    return (path / "metadata.yaml").is_file() or bool(storage_files(path))


def rescore(
    source: Path,
    metric: str | None = None,
    out: Path | None = None,
    target: Path | None = None,
    verbose: bool = False,
) -> Run:
    """Grade the frames in a bag, or in a run's bag, into a new run folder. Nothing is flown."""
    bag = Bag(source / "bag" if is_bag(source / "bag") else source)
    check_unused(out)
    assembly = _assembly(bag, target, metric or bag.mission.metric)
    ensure_trained(assembly, verbose)
    return finish_run(_replay(bag, assembly, out, rescoring=True))


def _assembly(bag: Bag, target: Path | None, metric: str) -> Assembly:
    mission = bag.mission.model_copy(update={"metric": metric})
    if target is not None:
        moved = mission.target.model_copy(update={"file": target.absolute()})
        mission = mission.model_copy(update={"target": moved})
    if mission.target.file is not None and not mission.target.file.is_file():
        raise InputError(
            f"'{bag.path}' was flown around '{mission.target.file}', which is not there. "
            "Give that model with --target."
        )
    assembly = Assembly(mission).resolve()
    recorded_m, drawn_m = bag.pois_m, assembly.scene.pois.r_target_m
    tolerance_m = 1e-4 * assembly.model.radius_m
    if recorded_m.shape != drawn_m.shape or not np.allclose(recorded_m, drawn_m, 0, tolerance_m):
        raise InputError(
            f"The POIs in '{bag.path}' are not those of {assembly.model.name}. Use the model, the "
            "POI table and the version of Sunward that it was flown with."
        )
    return assembly


def _replay(bag: Bag, assembly: Assembly, out: Path | None, rescoring: bool) -> Path:
    if next(bag.steps(), None) is None:
        raise InputError(f"'{bag.path}' holds no whole step. Record all of the topics.")
    facts, inspector = dict(bag.provenance), assembly.inspector() if rescoring else None
    if rescoring:
        facts.pop("metric", None)  # The name of an outside node.
        facts["weights_sha256"] = provenance(assembly)["weights_sha256"]
    folder = create_run_folder(assembly.mission, out)
    recorder, next_s, whole, ending = Recorder(assembly, folder, facts), 0.0, True, ""
    try:
        for step in bag.steps():
            if step.plan.t_s != next_s:
                gap = f"The bag lacks the steps from {next_s:g} s to here. {step.plan.note}"
                step, whole = replace(step, plan=replace(step.plan, note=gap.strip())), False
            if inspector and step.truth.frame:
                step = replace(step, observations=inspector.step(step.estimate, step.truth.frame))
            next_s, ending = step.plan.next_s, recorder.step(step)
    finally:
        recorder.save(ending if whole else "")
    return folder
