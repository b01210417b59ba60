"""The steps that train every network: render on workers, join, learn, and keep the file."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gnc_core.errors import InputError
from gnc_core.storage.drafts import drafted
from inspection_metric.learning import Progress
from sunward.cluster.workers import in_order
from sunward.console import OUT, progress_bar

Columns = dict[str, np.ndarray]
"""Arrays that each have a row for every example."""
_Set = TypeVar("_Set")


def train_network(
    render: Callable[[Progress], _Set],
    learn: Callable[[_Set, Path, Progress], str],
    out: Path,
    verbose: bool = True,
) -> None:
    """Have `learn` write a draft from the rendered set, which becomes `out` once it is whole."""
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"Cannot write {out}. Give a file's name in a folder that exists.")
    with progress_bar(verbose) as bar:
        rendering, learning = (bar.add_task(name, total=1) for name in ("Rendering", "Learning"))
        data = render(lambda done: bar.update(rendering, completed=done))
        with drafted(out) as draft:
            outcome = learn(data, draft, lambda done: bar.update(learning, completed=done))
    if verbose:
        OUT.print(f"Trained    {outcome}\nWeights    {out}")


def render_set(
    render: Callable[[Any], Columns],
    jobs: Sequence[Any],
    scheduler: str | None,
    workers: int | None,
    progress: Progress,
) -> Columns:
    """Return the examples of every job in order, whoever renders them."""
    parts = []
    for part in in_order(render, jobs, scheduler, workers):
        parts.append(part)
        progress(len(parts) / len(jobs))
    return joined(parts)


def joined(parts: Iterable[Columns]) -> Columns:
    """Move the parts' rows into one set. Each is freed once copied, as a set may fill memory."""
    parts, whole = [part for part in parts if part], {}
    for name in list(parts[0]) if parts else ():
        edges, like = np.cumsum([0, *(len(part[name]) for part in parts)]), parts[0][name]
        whole[name] = np.empty((edges[-1], *like.shape[1:]), like.dtype)
        for part, rows in zip(parts, np.split(whole[name], edges[1:-1]), strict=True):
            rows[:] = part.pop(name)
    return whole
