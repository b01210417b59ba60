"""Training `vae` for a target: on request, or before its first flight."""

from importlib.util import find_spec
from pathlib import Path

from gnc_core.errors import InputError
from inspection_metric.weights import is_whole
from sunward.console import OUT, print_target, progress_bar
from sunward.mission.resolve import resolve
from sunward.mission.settings import Mission
from sunward.sides.nominal import Nominal
from sunward.training.trained import cached_weights, vae_weights


def train(
    mission: Mission,
    out: Path | None = None,
    verbose: bool = False,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Path:
    """Train for a mission's target and camera. Return the file: `out`, or one in the cache."""
    _require_torch()
    if out is not None and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"Cannot write {out}. Give --out a file's name in a folder that exists.")
    nominal = Nominal(resolve(mission))
    if verbose:
        print_target(nominal.model)
    path = out or cached_weights(nominal.mission, nominal.model)
    _train(nominal, mission.seed, path, verbose, scheduler, workers)
    if verbose:
        OUT.print(f"Weights    {path}")
        if path != vae_weights(nominal.mission, nominal.model):
            OUT.print("To fly with them, set metrics.weights to that file.")
    return path


def ensure_trained(
    nominal: Nominal,
    verbose: bool,
    others: tuple[str, ...] = (),
    scheduler: str | None = None,
    workers: int | None = None,
) -> None:
    """Train into the cache if a resolved mission, or one of the other metrics, needs weights.

    Cached ones that are damaged are trained again.
    """
    mission = nominal.mission
    if "vae" not in (mission.metric, mission.forecast, *others):
        return
    path = cached_weights(mission, nominal.model)
    if path != vae_weights(mission, nominal.model):
        return
    if not (path.is_file() and is_whole(path.read_bytes())):
        _require_torch()
        # One seed, so that it is no matter which run is first.
        _train(nominal, 0, path, verbose, scheduler, workers)


def _require_torch() -> None:
    if not (find_spec("torch") and find_spec("onnx")):
        raise InputError(
            "The metric 'vae' must be trained for this target, which needs torch and onnx. "
            'Install them with `pip install ".[train]"`, or fly with `--metric shadow`.'
        )


def _train(
    nominal: Nominal,
    seed: int,
    path: Path,
    verbose: bool,
    scheduler: str | None,
    workers: int | None,
) -> None:
    from inspection_metric.vae.training import train_vae, worth_learning
    from sunward.dataset import render_patches

    if verbose:
        OUT.print(f"Training   vae for {nominal.model.name}, once; this takes some minutes")
    with progress_bar(verbose) as bar:
        rendering, learning = (bar.add_task(name, total=1) for name in ("Rendering", "Learning"))
        data = render_patches(
            nominal, seed, lambda done: bar.update(rendering, completed=done), scheduler, workers
        )
        lessons = worth_learning(data, nominal.mission.training)
        if not ((data.validation & data.well_lit).any() and lessons.any()):
            raise InputError(
                f"Too few frames of {nominal.model.name} are well lit to train on. Check "
                "'camera.exposure_ev', raise 'training.frames', or fly with `--metric shadow`."
            )
        figures = train_vae(
            data,
            nominal.scene,
            nominal.mission.training,
            seed,
            path,
            lambda done: bar.update(learning, completed=done),
        )
    if verbose:
        OUT.print(
            f"Trained    on {figures['patches']} patches; of the well-lit validation ones, "
            f"{figures['accuracy']:.0%} are classed rightly and {figures['admitted']:.0%} pass"
        )
