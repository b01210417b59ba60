"""Holding a metric, which may be anyone's, to its contract."""

import numpy as np

from gnc_core.errors import InputError
from gnc_core.views import FrameViews, Metric, Views


class CheckedMetric:
    """A metric whose every answer is one probability for each view, or else an error."""

    def __init__(self, name: str, metric: Metric) -> None:
        self._name, self._metric, self.needs_image = name, metric, metric.needs_image

    def forecast(self, views: Views) -> np.ndarray:
        """Return the metric's forecast."""
        return self._checked("forecast", self._metric.forecast(views), len(views))

    def score(self, views: FrameViews, image: np.ndarray, uv_px: np.ndarray) -> np.ndarray:
        """Return the metric's score."""
        return self._checked("score", self._metric.score(views, image, uv_px), len(views))

    def _checked(self, method: str, answer: object, count: int) -> np.ndarray:
        nu = np.asarray(answer)
        if nu.dtype.kind not in "biuf":
            fault = f"a {type(answer).__name__} that is not of real numbers"
        elif nu.shape != (count,):
            fault = f"the shape {nu.shape} for {count} views"
        elif not (proper := (nu >= 0) & (nu <= 1)).all():
            fault = f"a nu of {nu[~proper][0]}"
        else:
            return nu.astype(float, copy=False)
        raise InputError(
            f"The metric '{self._name}' gave {fault} from its `{method}`. Have it return one "
            "probability, from 0 to 1, for each view."
        )
