"""Every random draw of a mission, keyed so that the order of drawing does not matter."""

import zlib

import numpy as np

from gnc_core.messages import Observations


def generator(seed: int, purpose: str, t_s: float = 0.0) -> np.random.Generator:
    """Return the stream of random numbers for one purpose at one time."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), round(t_s * 1e9)])


def admitted(seed: int, observations: Observations) -> np.ndarray:
    """Return which observations succeed, each with probability nu (Eq. 4)."""
    count = observations.poi_id.max(initial=0) + 1
    draws = generator(seed, "admission", observations.t_s).random(count)
    return draws[observations.poi_id] < observations.nu
