"""Where the weights for a mission's target are kept."""

import hashlib
from pathlib import Path

from gnc_core.cache import cache_folder
from inspection_metric.vae.metric import SHIPPED_WEIGHTS
from inspection_metric.weights import FORMAT
from inspection_scene.model import TargetModel
from sunward.mission.settings import Mission


def vae_weights(mission: Mission, model: TargetModel) -> Path:
    """Return the file that `vae` flies with, which may not be trained yet."""
    if mission.metrics.weights:
        return mission.metrics.weights
    if (
        mission.target.file is None
        and not (mission.target.classes or mission.target.exclude)
        and mission.render.engine == "mitsuba"
    ):
        return SHIPPED_WEIGHTS
    return cached_weights(mission, model)


def cached_weights(mission: Mission, model: TargetModel) -> Path:
    """Return the cache's entry for a model and camera. It serves every seed and orbit."""
    unseen = {"enabled", "position_m", "mount_rpy_deg", "min_interval_s"}
    identity = (
        FORMAT,
        model.sha256,
        mission.camera.model_dump_json(exclude=unseen),
        mission.limits.model_dump_json(),
        mission.training.model_dump_json(),
        *(() if mission.render.sky else ("no sky",)),
    )
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    return cache_folder("weights") / f"vae-{mission.render.engine}-{key}.onnx"
