"""Which weights each metric flies with on a mission's target."""

import hashlib
from pathlib import Path

from gnc_core.plugins import load_plugin
from gnc_core.storage.cache import cache_folder
from gnc_core.views import Metric
from inspection_metric.learning import Learner
from inspection_metric.weights import FORMAT
from inspection_scene.model import TargetModel
from sunward.mission.settings import Mission
from sunward.sides.nominal import Nominal


def metrics_in_use(mission: Mission, others: tuple[str, ...]) -> list[str]:
    """Return the names of a mission's metric, its forecast and the others, each once."""
    return [*dict.fromkeys([mission.metric, mission.forecast or mission.metric, *others])]


def build_metric(name: str, nominal: Nominal) -> Metric:
    """Return a new metric of that name, with its own weights."""
    weights = weights_of(name, nominal.mission, nominal.model)
    settings = nominal.mission.metrics.model_copy(update={"weights": weights})
    return load_plugin("metric", name)(nominal.scene, settings)


def weights_of(name: str, mission: Mission, model: TargetModel) -> Path | None:
    """Return the file that a metric flies with, which may not be trained yet."""
    given, plugin = mission.metrics.weights, load_plugin("metric", name)
    if given and not given.is_dir():
        return given
    if not isinstance(plugin, Learner):
        return None
    if given:
        return given / f"{name}.onnx"
    shipped = plugin.shipped_weights(mission.target, mission.render)
    return shipped or cached_weights(name, mission, model)


def cached_weights(name: str, mission: Mission, model: TargetModel) -> Path:
    """Return the cache's entry for a model and camera. It serves every seed and orbit."""
    unseen = {"enabled", "position_m", "mount_rpy_deg", "min_interval_s"}
    unseen |= {"focal_length_mm", "pixel_pitch_um"}  # The field of view follows from them.
    identity = (
        FORMAT,
        model.sha256,
        mission.camera.model_dump_json(exclude=unseen),
        mission.limits.model_dump_json(exclude={"standoff_m"}),
        mission.training.model_dump_json(),
        *(() if mission.render.sky else ("no sky",)),
    )
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    return cache_folder("weights") / f"{name}-{mission.render.engine}-{key}.onnx"
