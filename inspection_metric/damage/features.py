"""The network's input: how a window differs from its prediction, and what could explain that."""

import numpy as np

from gnc_core.camera import CameraSettings
from inspection_metric.damage.windows import LEAST_SIDE_PX, Window, blurred, filtered
from inspection_scene.render.sensor import noise_variance

SIDE = LEAST_SIDE_PX
CHANNELS = 32
_DARK_ERROR = 0.002
_OPPONENTS = np.array([[1 / 3, 1, 1], [1 / 3, 0, -2], [1 / 3, -1, 1]], np.float32)
"""From the logarithms of R, G and B to brightness and two hues."""


def shrunk(image: np.ndarray) -> np.ndarray:
    """Return an array over a window's pixels as means over SIDE x SIDE cells."""
    edges_px, pixels = np.linspace(0, len(image), SIDE + 1)[:, None], np.arange(len(image))
    overlap = np.minimum(edges_px[1:], pixels + 1) - np.maximum(edges_px[:-1], pixels)
    return filtered(image.astype(np.float32), overlap.clip(0))


def describe(window: Window, fitted: np.ndarray, camera: CameraSettings) -> np.ndarray:
    """Return float32 of shape (SIDE, SIDE, CHANNELS), given the passes from `fit_albedos`."""
    seen, passes, inside = shrunk(window.seen), shrunk(fitted), shrunk(window.inside)[..., None]
    expected, scale = passes.mean(axis=2), len(window.seen) / SIDE
    nearness = shrunk(np.exp(-(window.reach**2)))
    level = np.average(expected.mean(axis=2), weights=nearness + 1e-6)
    grey = expected.mean(axis=2)
    noise = np.sqrt(noise_variance(grey, camera)) / scale
    floor = (0.04 * level + 2 * noise)[..., None]

    def log(light: np.ndarray) -> np.ndarray:
        return np.log(light + floor) @ _OPPONENTS

    model, finish = log(expected), shrunk(window.finish)
    spread = np.std([log(one) for one in np.moveaxis(passes, 2, 0)], axis=0)
    whole = [
        np.log(level + 1e-3) / 2 + 1,
        np.log(window.feature_px / scale) - 1,
        np.log(scale),
        window.blur_px / scale,
        window.cos_view,
        window.in_view,
    ]
    planes = [
        np.arcsinh(8 * (log(seen) - model)) * inside,
        model - [np.log(level + floor.mean()), 0, 0],
        4 * (model - log(shrunk(np.minimum(window.predicted.mean(axis=2), 1)))),
        np.arcsinh(10 * spread),
        (shrunk(window.bounced) / (expected + floor)).clip(0, 2),
        np.log(finish[..., :3] + 0.01) @ _OPPONENTS / 2,
        finish[..., 3:],
        np.log(noise / (grey + floor[..., 0])) / 2 + 2,
        shrunk((window.seen == 1).mean(axis=2)),
        2 * shrunk(1 - window.share.max(axis=2)),
        inside,
        2 * nearness,
        shrunk(window.reach <= 1),
        np.broadcast_to(whole, (SIDE, SIDE, len(whole))),
    ]
    return np.dstack(planes).clip(-8, 8).astype(np.float32)


def fit_albedos(window: Window, albedo_error: float) -> np.ndarray:
    """Return the prediction's passes, clipped, with each material's albedo and a last shift fitted.

    A material has a gain, and a tint for its gloss, which keeps its brightness. The fit is robust
    and bounded, so that it cannot explain damage away.
    """
    mean, spread = window.predicted.mean(axis=2), window.predicted.var(axis=2, ddof=1)
    color = mean[..., None] * window.share[:, :, None]
    slopes = np.stack([np.gradient(np.minimum(mean, 1), axis=k) for k in (0, 1)], axis=-1)
    terms = np.concatenate([color, color.min(axis=2, keepdims=True) - color, slopes], axis=-1)
    terms = terms.reshape(mean.size, -1)
    gains = np.repeat([1.25 * albedo_error + 0.02, albedo_error + 1e-3], window.share.shape[2])
    limits, error = np.r_[gains, 0.5, 0.5], (window.seen - mean).ravel()
    variance = (blurred(spread, 1.0) + (0.05 * mean) ** 2 + _DARK_ERROR**2).ravel()
    usable = (window.inside[..., None] & (window.seen < 1)).ravel()
    fitted = np.zeros(len(limits))
    for scale in (16.0, 4.0, 2.0, 2.0):
        weighted = terms.T * (usable / (variance + (error - terms @ fitted) ** 2 / scale))
        fitted = np.linalg.solve(weighted @ terms + np.diag(4 / limits**2), weighted @ error)
        fitted = fitted.clip(-limits, limits)
    return (window.predicted + (terms @ fitted).reshape(mean.shape)[:, :, None]).clip(0, 1)
