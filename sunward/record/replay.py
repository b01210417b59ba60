"""From a bag to a run folder, with the recorded scores or with another metric's."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from gnc_core.errors import InputError
from gnc_core.messages import Step
from gnc_ros import topics
from sunward.bag_reader import Bag, storage_files
from sunward.console import OUT
from sunward.mission.resolve import resolve
from sunward.record.folder import Run, check_unused, create_run_folder
from sunward.record.recorder import MAPPED_BY, Recorder, provenance
from sunward.report.single import finish_run, with_target
from sunward.sides.together import Sides
from sunward.training.train import ensure_trained


def open_run(
    source: Path, scratch: Path, target: Path | None = None, changed_model: bool = False
) -> Run:
    """Return the run in a folder, or that in a bag, which is unpacked as recorded into scratch."""
    if not is_bag(source):
        return Run(source)
    bag, place = Bag(source), source.resolve()
    name = place.parent.name if place.name == "bag" else place.stem
    sides = _sides(bag, target, bag.mission.metric)
    caveat = _check_model(bag, sides, changed_model)
    _check_pois(bag, sides)  # The recorded scores go by their ids.
    return Run(_replay(bag, sides, scratch / name, caveat, rescoring=False))


def is_bag(path: Path) -> bool:
    """Return whether a path is a rosbag2 folder, or one of its files."""
    return (path / "metadata.yaml").is_file() or bool(storage_files(path))


def rescore(
    source: Path,
    metric: str | None = None,
    out: Path | None = None,
    target: Path | None = None,
    verbose: bool = False,
    changed_model: bool = False,
) -> Run:
    """Grade the frames in a bag, or in a run's bag, into a new run folder. Nothing is flown."""
    bag = Bag(source / "bag" if is_bag(source / "bag") else source)
    check_unused(out)
    sides = _sides(bag, target, metric or bag.mission.metric)
    caveat = _check_model(bag, sides, changed_model)
    if not (changed_model and caveat):  # Another model has POIs of its own.
        _check_pois(bag, sides)
    if verbose and caveat:
        OUT.print(f"Note       {caveat}")
    ensure_trained(sides.flight, verbose)
    return finish_run(_replay(bag, sides, out, caveat, rescoring=True))


def _sides(bag: Bag, target: Path | None, metric: str) -> Sides:
    mission = with_target(bag.mission.model_copy(update={"metric": metric}), target)
    if "clear_orbits" not in mission.safety.model_fields_set:
        # The first release held flights to less, and a flight is graded by what it was held to.
        safety = mission.safety.model_copy(update={"clear_orbits": 0.0, "drag_error": 0.0})
        mission = mission.model_copy(update={"safety": safety})
    if "at" not in mission.damage.model_fields_set:  # That release put all damage beside POIs.
        damage = mission.damage.model_copy(update={"at": "pois"})
        mission = mission.model_copy(update={"damage": damage, "goal": "pois"})
    if mission.target.file is not None and not mission.target.file.is_file():
        raise InputError(
            f"'{bag.path}' was flown around '{mission.target.file}', which is not there. "
            "Give that model with --target."
        )
    return Sides(resolve(mission))


def _check_model(bag: Bag, sides: Sides, changed_model: bool) -> str:
    """Refuse a model that was not the one flown, or return what the reader must know of it."""
    flown = bag.provenance.get("model_sha256") or _hash_beside(bag)
    if flown is None:
        return "The bag does not say which model it was flown around, so this may be another."
    if flown == sides.world.model.sha256:
        return ""
    if not changed_model:
        raise InputError(
            f"The model {sides.world.model.name} has changed since '{bag.path}' was flown. "
            "Give the model that was flown with --target, or add --changed-model to use this one."
        )
    return f"The model has changed since the flight, when its hash was {flown[:12]}."


def _hash_beside(bag: Bag) -> str | None:
    """Return the model's hash from the run folder that a bag is in, if it is in its own."""
    place = bag.path.resolve()
    folder = place.parent if place.is_dir() else place.parent.parent
    with suppress(InputError):
        if (run := Run(folder)).mission == bag.mission:
            return run.summary["model_sha256"]
    return None


def _check_pois(bag: Bag, sides: Sides) -> None:
    recorded_m, drawn_m = bag.pois_m, sides.world.scene.pois.r_target_m
    tolerance_m = 1e-4 * sides.world.model.radius_m
    if recorded_m.shape != drawn_m.shape or not np.allclose(recorded_m, drawn_m, 0, tolerance_m):
        raise InputError(
            f"The POIs in '{bag.path}' are not those of {sides.world.model.name}. Use the "
            "model, the POI table and the version of Sunward that it was flown with."
        )


def _check_survey(bag: Bag, sides: Sides) -> None:
    """The recorded changes of the map go by the elements' ids."""
    held = [any(True for _ in bag.packets([topic])) for topic in (topics.IMAGE, *topics.SURVEY)]
    if held[0] and not all(held):
        fault = f"lacks {' or '.join(topic.name for topic in topics.SURVEY)}"
    elif bag.provenance["elements"] != len(sides.world.elements):
        fault = "has a map of other elements"
    else:
        return
    raise InputError(f"'{bag.path}' {fault}. Make the map anew with `sunward rescore`.")


def _replay(bag: Bag, sides: Sides, out: Path | None, caveat: str, rescoring: bool) -> Path:
    if next(bag.steps(), None) is None:
        raise InputError(f"'{bag.path}' holds no whole step. Record all of the topics.")
    facts, inspector = dict(bag.provenance), sides.flight.inspector() if rescoring else None
    facts.pop("model_sha256", None)  # The summary names the model that it was graded against.
    if rescoring:
        facts.pop("metric", None)  # The name of an outside node.
        ours = provenance(sides)
        facts |= {key: ours[key] for key in ("weights_sha256", MAPPED_BY, "elements")}
    elif facts.get(MAPPED_BY):
        _check_survey(bag, sides)
    folder = create_run_folder(sides.mission, out)
    recorder, next_s, whole, ending = Recorder(sides.grading, folder, facts), 0.0, True, ""
    try:
        for step in bag.steps():
            if step.plan.t_s != next_s:
                step = _noting(step, f"The bag lacks the steps from {next_s:g} s to here.")
                whole = False
            if caveat:
                step, caveat = _noting(step, caveat), ""
            if inspector and step.truth.frame:
                step = replace(step, observations=inspector.step(step.estimate, step.truth.frame))
            next_s, ending = step.plan.next_s, recorder.step(step)
    finally:
        recorder.save(ending if whole else "")
    return folder


def _noting(step: Step, event: str) -> Step:
    return replace(step, plan=replace(step.plan, note=f"{event} {step.plan.note}".strip()))
