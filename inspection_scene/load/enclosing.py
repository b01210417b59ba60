"""The smallest sphere around a model."""

import numpy as np


def enclosing_centre(points: np.ndarray) -> np.ndarray:
    """Return the centre of the smallest sphere around the points, its radius within 0.1%.

    Pairwise Frank-Wolfe steps on a core set, which grows by the farthest point left outside.
    """
    core = points[np.r_[points.argmin(axis=0), points.argmax(axis=0)]].astype(float)
    centre = (core.min(axis=0) + core.max(axis=0)) / 2
    best_centre, best_radius2 = centre, np.inf
    for _ in range(30):
        offset = points - centre.astype(points.dtype)
        distance2 = np.einsum("ij,ij->i", offset, offset)
        if distance2.max() < best_radius2:
            best_centre, best_radius2 = centre, distance2.max()
        core = np.vstack([core, points[distance2.argmax()]])
        centre, lower_bound = _core_sphere(core)
        if best_radius2 <= 1.001**2 * lower_bound:
            break
    return best_centre


def _core_sphere(core: np.ndarray) -> tuple[np.ndarray, float]:
    """Return a centre for a few points, and a lower bound on the least squared radius."""
    weights = np.full(len(core), 1 / len(core))
    for _ in range(500):
        centre = weights @ core
        distance2 = np.sum((core - centre) ** 2, axis=1)
        far, near = distance2.argmax(), np.where(weights > 0, distance2, np.inf).argmin()
        gap = distance2[far] - distance2[near]
        if gap <= 1e-6 * distance2[far]:
            break
        step = min(weights[near], gap / (2 * np.sum((core[far] - core[near]) ** 2)))
        weights[far] += step
        weights[near] -= step
    return centre, float(weights @ distance2)
