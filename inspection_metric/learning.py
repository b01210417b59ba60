"""What a metric adds so that Sunward trains it for each target."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from inspection_metric.patches import PatchSet
from inspection_metric.settings import TrainingSettings
from inspection_scene.load.settings import TargetSettings
from inspection_scene.render.settings import RenderSettings
from inspection_scene.scene import Scene

Progress = Callable[[float], None]
"""Is told what share of a job is done."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """Patches of one target, and how to learn from them."""

    data: PatchSet
    scene: Scene
    settings: TrainingSettings
    seed: int


@runtime_checkable
class Learner(Protocol):
    """A metric's class that has these is built with its own file as `settings.weights`."""

    training_needs: tuple[str, ...]
    """The modules that `learn` imports, which are looked for before anything is rendered."""

    def shipped_weights(self, target: TargetSettings, render: RenderSettings) -> Path | None:
        """Return the file that comes with the metric, if that fits this target and renderer."""

    def learn(self, lesson: Lesson, path: Path, progress: Progress) -> str:
        """Write the weights to `path`, and return a line that says how it went."""
