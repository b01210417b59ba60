"""Every random draw of a mission, keyed so that the order of drawing does not matter."""

import zlib

import numpy as np

from gnc_core.messages import Observations

_MOST_IDS = 10**6


def generator(seed: int, purpose: str, t_s: float = 0.0) -> np.random.Generator:
    """Return the stream of random numbers for one purpose at one time."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), round(t_s * 1e9)])


def observed(
    seed: int, t_s: float, poi_id: np.ndarray, nu: np.ndarray, findings: np.ndarray | None = None
) -> Observations:
    """Return the answer to a frame, in which each POI is admitted with probability nu (Eq. 4)."""
    known = poi_id.clip(0, _MOST_IDS)  # An outside node's ids are checked after this.
    draws = generator(seed, "admission", t_s).random(known.max(initial=0) + 1)
    return Observations(t_s, poi_id, nu, draws[known] < nu, findings)
