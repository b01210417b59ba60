"""Training a learned metric for a target: on request, or before its first flight."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from gnc_core.errors import InputError
from gnc_core.plugins import load_plugin
from inspection_metric.learning import Learner, Lesson, Progress
from sunward.console import OUT
from sunward.mission.resolve import resolve
from sunward.mission.settings import Mission
from sunward.sides.nominal import Nominal
from sunward.training.trained import build_metric, cached_weights, metrics_in_use, weights_of


def train(
    mission: Mission,
    out: Path | None = None,
    verbose: bool = False,
    scheduler: str | None = None,
    workers: int | None = None,
    metric: str = "vae",
) -> Path:
    """Train for a mission's target and camera. Return the file: `out`, or one in the cache."""
    from sunward.dataset import render_patches
    from sunward.training.pipeline import train_network

    learner, nominal = _learner(metric), Nominal(resolve(mission))
    path = out or cached_weights(metric, nominal.mission, nominal.model)
    if verbose:
        OUT.print(f"Training   {metric} for {nominal.model.name}, once; this takes some minutes")

    def render(progress: Progress) -> Lesson:
        data = render_patches(nominal, mission.seed, progress, scheduler, workers)
        return Lesson(data, nominal.scene, mission.training, mission.seed)

    train_network(render, learner.learn, path, verbose)
    if verbose and path != weights_of(metric, nominal.mission, nominal.model):
        OUT.print("To fly with them, set metrics.weights to that file.")
    return path


def ensure_trained(
    nominal: Nominal,
    verbose: bool,
    others: tuple[str, ...] = (),
    scheduler: str | None = None,
    workers: int | None = None,
) -> None:
    """Train into the cache each metric of a mission, or of the others, that needs weights.

    Cached ones that their metric refuses are trained again.
    """
    mission = nominal.mission.model_copy(update={"seed": 0})  # It is no matter which run is first.
    for name in metrics_in_use(mission, others):
        path = weights_of(name, mission, nominal.model)
        if not path or path != cached_weights(name, mission, nominal.model):
            continue
        with suppress(InputError):
            if path.is_file():
                build_metric(name, nominal)
                continue
        train(mission, path, verbose, scheduler, workers, name)


def _learner(name: str) -> Learner:
    """Return a metric's class, if it can be trained here."""
    learner = load_plugin("metric", name)
    if not isinstance(learner, Learner):
        raise InputError(
            f"The metric '{name}' is not trained for each target. Give --metric one whose class "
            "has `learn`, `shipped_weights` and `training_needs`."
        )
    if missing := " and ".join(need for need in learner.training_needs if not find_spec(need)):
        raise InputError(
            f"The metric '{name}' must be trained for this target. Install {missing} "
            '(`pip install ".[train]"` brings torch and onnx), or fly with `--metric shadow`.'
        )
    return learner
