"""A window of a frame against its prediction, allowing for what the model may have wrong."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter

THRESHOLD = 5.0
"""In standard deviations."""
FAINTEST_CONTRAST = 0.6
"""A pixel is seen well if a spot of the feature size, this much darker, would stand out there."""
_SPREAD_WEIGHT = 1.0
_SHADING_ERROR = 0.03
_EDGE_ERROR_PX = 0.1
_DARK_ERROR = 0.001
_FILTER_FEATURES = 0.3


@dataclass(frozen=True, eq=False)
class Window:
    """Arrays over the pixels of a square. Light is linear, and 1 fills the well."""

    seen: np.ndarray
    """Shape (H, W, 3)."""
    inside: np.ndarray
    """Which pixels are in the frame."""
    predicted: np.ndarray
    """Shape (H, W, Suns, 3): registered and blurred, but not clipped."""
    material: np.ndarray
    disc: np.ndarray
    """Which pixels show the surface that is checked."""
    feature_px: float
    cos_view: float


@dataclass(frozen=True, eq=False)
class Comparison:
    """Maps over a window."""

    score: np.ndarray
    """The difference over the threshold, at the peaks within the disc; elsewhere zero."""
    seen_well: np.ndarray
    expected: np.ndarray
    """The prediction, with the fitted albedos."""


def blurred(image: np.ndarray, sigma_px: float) -> np.ndarray:
    """Return an array smoothed along its first two axes."""
    return gaussian_filter(image, [sigma_px] * 2 + [0] * (image.ndim - 2), mode="nearest")


def misfits(seen: np.ndarray, inside: np.ndarray, fine: np.ndarray) -> np.ndarray:
    """Return how badly a window fits each shift of a wider prediction, in half-pixel steps.

    It compares the slopes of log brightness, which a wrong albedo leaves alone.
    """
    seen, fine = (np.log(np.minimum(image, 1).mean(axis=2) + 0.02) for image in (seen, fine))
    span = 2 * len(seen) - 1
    error = np.lib.stride_tricks.sliding_window_view(fine, (span, span))[..., ::2, ::2] - seen
    down = abs(error[..., 2:, :] - error[..., :-2, :]) * (inside[2:] & inside[:-2])
    across = abs(error[..., 2:] - error[..., :-2]) * (inside[:, 2:] & inside[:, :-2])
    return down.sum(axis=(2, 3)) + across.sum(axis=(2, 3))


def compare(
    window: Window, albedo_error: float, blur_px: float, noise: tuple[float, float]
) -> Comparison:
    """Return the smoothed difference in units of what could explain it without damage.

        z^2 = mean over R, G, B of (seen - expected)^2 / (spread^2 + shading^2 + edge^2 + sensor^2)

    `noise` is the sensor's variance at a full well, and in the dark.
    """
    sigma_px = _FILTER_FEATURES * window.feature_px * np.sqrt(window.cos_view)
    inside = window.inside[..., None]
    gain, nudge = _fit(window, albedo_error)
    passes = np.minimum(window.predicted * gain[:, :, None] + nudge[:, :, None], 1)
    expected = passes.mean(axis=2)
    difference = blurred((window.seen - expected) * inside, sigma_px)

    smooth = blurred(passes, sigma_px)
    level, spread = smooth.mean(axis=2), smooth.var(axis=2, ddof=1)
    sensor = (noise[0] * abs(level) + noise[1]) / (1 + 4 * np.pi * sigma_px**2)
    variance = (
        _SPREAD_WEIGHT * blurred(spread, 1.0)
        + (_SHADING_ERROR * level) ** 2
        + _EDGE_ERROR_PX**2 * blurred(np.sum(np.square(np.gradient(level, axis=(0, 1))), 0), 1.0)
        + _DARK_ERROR**2
        + sensor
    )

    def score(change: np.ndarray) -> np.ndarray:
        return np.sqrt(np.mean(change**2 / variance, axis=2)) / THRESHOLD

    found = score(difference)
    peaks = window.disc & window.inside & (found >= 0.9 * maximum_filter(found, 3))
    # Smoothing keeps this share of the contrast of a round spot, foreshortened one way.
    radii_px = window.feature_px / 2 * np.array([1, window.cos_view])
    kept = 1 - np.exp(-radii_px.prod() / (2 * (sigma_px**2 + blur_px**2 + 1 / 12)))
    unclipped = blurred(window.predicted.mean(axis=2) * gain, sigma_px)
    spot = np.minimum(unclipped, 1) - np.minimum(unclipped * (1 - FAINTEST_CONTRAST * kept), 1)
    return Comparison(found * peaks, window.inside & (score(spot) >= 1), expected)


def _fit(window: Window, albedo_error: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the gain from each material's albedo, and the change from a last small shift.

    The fit is robust and bounded, so that it cannot explain damage away.
    """
    mean, spread = window.predicted.mean(axis=2), window.predicted.var(axis=2, ddof=1)
    share = blurred(1.0 * (window.material[..., None] == np.unique(window.material)), 0.6)
    slopes = np.stack(np.gradient(np.minimum(mean, 1), axis=(0, 1)), axis=-1)
    terms = np.concatenate([mean[..., None] * share[:, :, None], slopes], axis=-1)
    terms = terms.reshape(mean.size, -1)
    limits = np.r_[np.full(share.shape[2], 1.25 * albedo_error + 0.02), 0.5, 0.5]
    error = (window.seen - mean).ravel()
    variance = (blurred(spread, 1.0) + (0.05 * mean) ** 2 + (2 * _DARK_ERROR) ** 2).ravel()
    usable = (window.inside[..., None] & (window.seen < 1)).ravel()
    fitted = np.zeros(len(limits))
    for scale in (16.0, 4.0, 2.0, 2.0):
        weighted = terms.T * usable / (variance + (error - terms @ fitted) ** 2 / scale)
        fitted = np.linalg.solve(weighted @ terms + np.diag(4 / limits**2), weighted @ error)
        fitted = fitted.clip(-limits, limits)
    return 1 + share @ fitted[:-2, None], slopes @ fitted[-2:]
