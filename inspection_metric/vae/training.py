"""From rendered patches to the weights file of `vae`."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from gnc_core.errors import InputError
from inspection_metric.fitting import export, fit, quantise
from inspection_metric.forecast import Forecast
from inspection_metric.learning import Lesson, Progress
from inspection_metric.patches import PatchSet
from inspection_metric.settings import MetricSettings, TrainingSettings
from inspection_metric.vae.network import ClassifierVae
from inspection_metric.vae.reading import Reading
from inspection_metric.weights import Weights, save_weights

_MIN_CLASS_ROWS = 20
_CALIBRATION_ROWS = 1024


def train_vae(lesson: Lesson, path: Path, progress: Progress) -> str:
    """Train, set the thresholds, fit the forecast and save; return the validation figures."""
    data, scene, settings, seed = lesson.data, lesson.scene, lesson.settings, lesson.seed
    classes, class_id = scene.model.classes, data.views.class_id
    good, useful = data.validation & data.well_lit, np.flatnonzero(worth_learning(data, settings))
    if not (good.any() and useful.size):
        raise InputError(
            f"Too few frames of {scene.model.name} are well lit to train on. Check "
            "'camera.exposure_ev', raise 'training.frames', or fly with `--metric shadow`."
        )
    torch.manual_seed(seed)
    network = ClassifierVae(len(classes))
    loss = partial(network.loss, beta=settings.beta, class_weight=settings.class_weight)
    rng, training = np.random.default_rng(seed), np.flatnonzero(~data.validation)
    rows = np.concatenate([rng.permutation(useful) for _ in range(settings.epochs)])
    fit(network, loss, data.patches, data.label, rows, progress)
    graph = export(network, ["class_id", "variance"], patches=data.patches[:2])
    graph = quantise(graph, data.patches[rng.permutation(training)[:_CALIBRATION_ROWS]])

    save_weights(path, graph, "vae")  # Calibrate the very graph that will fly.
    reading = Reading.of(Weights(path, "vae"), data.patches)
    thresholds = class_thresholds(
        reading.score[good], class_id[good], len(classes), settings.refused
    )
    nu = reading.nu(class_id, thresholds) * (data.brightness >= MetricSettings().min_brightness)
    forecast = Forecast.fit(data.views[training], nu[training], len(classes), scene.max_range_m)
    figures = {
        "patches": len(data.label),
        "accuracy": float(np.mean((reading.class_id == data.label)[good])),
        "admitted": float(np.mean(nu[good] > 0)),
    }
    save_weights(
        path,
        graph,
        "vae",
        target=scene.model.name,
        classes=classes,
        thresholds=thresholds.tolist(),
        forecast=forecast.table.tolist(),
        training=settings.model_dump() | {"seed": seed},
        validation=figures,
    )
    return (
        f"on {figures['patches']} patches; of the well-lit validation ones, "
        f"{figures['accuracy']:.0%} are classed rightly and {figures['admitted']:.0%} pass"
    )


def worth_learning(data: PatchSet, settings: TrainingSettings) -> np.ndarray:
    """Return which patches to learn from. A network that has learned dim ones trusts them too."""
    if settings.max_sun_deg is None:
        return ~data.validation
    high_sun = data.views.cos_sun >= np.cos(np.radians(settings.max_sun_deg))
    return data.well_lit & high_sun & ~data.validation


def class_thresholds(
    score: np.ndarray, class_id: np.ndarray, classes: int, refused: float
) -> np.ndarray:
    """Return the score that this share of each class's well-lit patches fall under.

    Classes score differently in the same light, thin parts against the sky lowest, so one threshold
    would refuse mostly those. A class with few patches takes the threshold of all together.
    """
    groups = [score[class_id == c] for c in range(classes)]
    return np.array(
        [np.quantile(g if len(g) >= _MIN_CLASS_ROWS else score, refused) for g in groups]
    )
