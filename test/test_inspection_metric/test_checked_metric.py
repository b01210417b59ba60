"""A metric that answers with anything but probabilities is stopped, and named."""

import numpy as np
import pytest
from report_helpers import cube_mission
from surface_helpers import craft, state_at

from gnc_core.errors import InputError
from inspection_metric.analytic import GeometricMetric
from sunward import runner
from sunward.record.folder import Run

BLIND = {"metric": "geometric", "camera.enabled": False}


def scored(sides):
    state = state_at(sides, [0, 3, 7])
    return sides.flight.inspector().step(state, sides.world.imager.frame(state)).nu


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (lambda n: np.full(n, 1.5), "a nu of 1.5"),
        (lambda n: np.full(n, -0.1), "a nu of -0.1"),
        (lambda n: np.full(n, np.nan), "a nu of nan"),
        (lambda n: np.ones((n, 1)), r"the shape \(\d, 1\)"),
        (lambda n: 0.5, r"the shape \(\)"),
        (lambda n: None, "a NoneType"),
    ],
)
def test_a_bad_score_is_refused(answer, fault, tmp_path, monkeypatch):
    monkeypatch.setattr(GeometricMetric, "score", lambda _, views, *__: answer(len(views)))
    with pytest.raises(InputError, match=f"'geometric' gave {fault}.*`score`"):
        scored(craft(tmp_path, **BLIND))


def test_a_list_of_flags_is_a_score(tmp_path, monkeypatch):
    monkeypatch.setattr(GeometricMetric, "score", lambda _, views, *__: [True] * len(views))
    nu = scored(craft(tmp_path, **BLIND))
    assert nu.dtype == float and set(nu) == {1}


@pytest.mark.parametrize("planner", ["greedy", "lookahead"])
def test_a_bad_forecast_stops_the_run(planner, tmp_path, monkeypatch):
    monkeypatch.setattr(GeometricMetric, "forecast", lambda _, views: np.full(len(views), 7))
    settings = BLIND | {"metric": "shadow", "forecast": "geometric", "planner": planner}
    with pytest.raises(InputError, match=r"'geometric' gave a nu of 7.*`forecast`"):
        runner.run(cube_mission(tmp_path, **settings), tmp_path / "run")
    assert Run(tmp_path / "run").summary["status"] == "incomplete"
