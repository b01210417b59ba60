"""The VAE's score (Eq. 13) and its gates, for flight and training alike."""

from dataclasses import dataclass

import numpy as np

from inspection_metric.weights import Weights


@dataclass(frozen=True, eq=False)
class Reading:
    """What the network makes of some patches."""

    class_id: np.ndarray
    score: np.ndarray
    """1 / (1 + the sum of the latent variances)."""

    @classmethod
    def of(cls, weights: Weights, patches: np.ndarray) -> "Reading":
        """Run the classifier and the encoder."""
        class_id, variance = weights.run(patches=patches)
        return cls(class_id, 1 / (1 + variance.sum(axis=1, dtype=float)))

    def nu(self, class_id: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """Return the score where the class is right and its threshold is cleared, else zero."""
        return self.score * ((self.class_id == class_id) & (self.score >= thresholds[class_id]))
