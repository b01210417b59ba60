"""A window of a frame against its prediction, allowing for what the model may have wrong."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import label

THRESHOLD = 3.8
"""The distance, in standard deviations, that scores 1."""
HINT = 0.8
"""From this score a place is not clean, though it is no evidence by itself."""

# The weights of the errors were fitted on seeds from 100 up, without torn foil.
_FILTER_FEATURES = 0.36
_SPREAD_WEIGHT, _WIDE_SPREAD_WEIGHT = 1.5, 0.1
_EDGE_ERROR_PX = 0.2
_SHADING_ERROR, _COLOR_ERROR, _DARK_ERROR = 0.012, 0.01, 0.001
_MIXED_PIXEL_ERROR = 0.6
_BOUNCE_ERROR, _BOUNCE_COLOR_ERROR, _FIREFLY = 0.05, 0.03, 0.08
_FIREFLY_KNEE, _SPECKLE = 0.005, 8.0
_DETAIL_ERROR = 0.15
_OWN_SHARE = 0.025
_USUAL_SCORE, _LEAST_AROUND = 0.28, 30
"""Where the surface around the disc fits worse than this, the model is wrong in some other way,
and all errors are widened to match."""


@dataclass(frozen=True, eq=False)
class Window:
    """Arrays over the pixels of a square. Light is linear, and 1 fills the well."""

    seen: np.ndarray
    """Shape (N, N, 3)."""
    inside: np.ndarray
    """Which pixels are in the frame."""
    predicted: np.ndarray
    """Shape (N, N, Suns, 3): registered and blurred, but not clipped."""
    bounced: np.ndarray
    """The part of the prediction that is earthshine or has come off other surfaces."""
    share: np.ndarray
    """Each material's share of a pixel's light, shape (N, N, materials)."""
    reach: np.ndarray
    """How far each pixel's surface is from the POI, over the checked radius; infinite on sky."""
    feature_px: float
    cos_view: float

    @property
    def disc(self) -> np.ndarray:
        """Which pixels show the surface that is checked."""
        return self.reach <= 1


@dataclass(frozen=True, eq=False)
class Comparison:
    """Maps over a window."""

    score: np.ndarray
    """The difference over the threshold, within the disc; elsewhere zero."""
    seen_well: np.ndarray
    """Where a black spot of the feature size would score at least `HINT`."""
    expected: np.ndarray
    """The prediction, with the fitted albedos."""


def blurred(image: np.ndarray, sigma_px: float) -> np.ndarray:
    """Return a square array under a Gaussian blur of its first two axes."""
    side = len(image)
    offsets_px = np.arange(side, dtype=np.float32) - np.arange(side, dtype=np.float32)[:, None]
    weights = np.exp(np.maximum(-0.5 * (offsets_px / float(max(sigma_px, 0.1))) ** 2, -20))
    weights /= weights.sum(axis=1, keepdims=True)
    tall = weights @ image.reshape(side, -1)
    return (weights @ tall.reshape(side, side, -1)).reshape(image.shape)


def misfits(seen: np.ndarray, inside: np.ndarray, fine: np.ndarray) -> np.ndarray:
    """Return how badly a window fits each shift of a wider, grey prediction, in half pixels.

    It compares the slopes of log brightness, which a wrong albedo leaves alone.
    """
    seen, fine = (np.log(np.minimum(grey, 1) + 0.02) for grey in (seen.mean(axis=2), fine))
    span = 2 * len(seen) - 1
    error = np.lib.stride_tricks.sliding_window_view(fine, (span, span))[..., ::2, ::2] - seen
    down = abs(error[..., 2:, :] - error[..., :-2, :]) * (inside[2:] & inside[:-2])
    across = abs(error[..., 2:] - error[..., :-2]) * (inside[:, 2:] & inside[:, :-2])
    return down.sum(axis=(2, 3)) + across.sum(axis=(2, 3))


def compare(
    window: Window, albedo_error: float, blur_px: float, noise: tuple[float, float]
) -> Comparison:
    """Score the smoothed colour difference d by sqrt(d' C^-1 d), over the threshold.

    C is the covariance of what could explain d without damage. Shadow edges, glints and fine
    detail mostly change brightness, so a change of hue stands out even there. `noise` is the
    sensor's variance at a full well, and in the dark.
    """
    sigma_px = _FILTER_FEATURES * window.feature_px * np.sqrt(window.cos_view)
    fitted = window.predicted + _fit(window, albedo_error)[:, :, None]
    passes = np.minimum(fitted, 1)
    expected, bounced = passes.mean(axis=2), blurred(window.bounced, 1.0)
    sensor = (noise[0] * abs(expected) + noise[1]) / (1 + 4 * np.pi * sigma_px**2)
    mixed = albedo_error * (1 - window.share.max(axis=2, keepdims=True))
    precision = np.linalg.inv(_covariance(blurred(passes, sigma_px), bounced, mixed, sensor))
    # Bounced light comes in rare bright paths. Where the passes show speckle, it explains more
    # brightening than darkening.
    along = np.einsum("hwij,hwj->hwi", precision, bounced)
    grey, speckle = bounced.mean(axis=2), blurred(passes.mean(axis=3).var(axis=2), 3.0)
    stiffness = np.maximum(
        (grey + _FIREFLY_KNEE) / _FIREFLY, grey**2 / (_SPECKLE * speckle + 1e-12)
    )
    stiffness += np.sum(along * bounced, axis=2)

    def score(change: np.ndarray) -> np.ndarray:
        squared = np.einsum("hwi,hwij,hwj->hw", change, precision, change)
        squared -= np.sum(along * change, axis=2).clip(0) ** 2 / stiffness
        return np.sqrt(squared.clip(0)) / THRESHOLD

    found = score(blurred((window.seen - expected) * window.inside[..., None], sigma_px))
    around = found[window.inside & ~window.disc & np.isfinite(window.reach)]
    misfit = max(np.median(around) / _USUAL_SCORE, 1) if around.size >= _LEAST_AROUND else 1
    found /= misfit
    found *= window.disc & window.inside & _ours(found, window)
    # Smoothing keeps this share of the contrast of a round spot, foreshortened one way.
    area_px = window.feature_px**2 / 4 * window.cos_view
    kept = 1 - np.exp(-area_px / (2 * (sigma_px**2 + blur_px**2 + 1 / 12)))
    level = fitted.mean(axis=2)
    spot = np.minimum(level * (1 - kept), 1) - np.minimum(level, 1)
    return Comparison(found, window.inside & (score(spot) >= HINT * misfit), expected)


def _covariance(
    passes: np.ndarray, bounced: np.ndarray, mixed: np.ndarray, sensor: np.ndarray
) -> np.ndarray:
    """Return the covariance of R, G and B at each pixel, shape (N, N, 3, 3)."""
    level = passes.mean(axis=2)
    spread = (passes - level[:, :, None]) / np.sqrt(passes.shape[2] - 1)
    spread = spread.swapaxes(2, 3) @ spread
    errors = np.stack(
        [
            *(_EDGE_ERROR_PX * slope for slope in np.gradient(level, axis=(0, 1))),
            (_SHADING_ERROR + _MIXED_PIXEL_ERROR * mixed) * level,
            _BOUNCE_ERROR * bounced,
            _DETAIL_ERROR * (level - blurred(level, 2.0)),
        ],
        axis=2,
    )
    shared = blurred(errors.swapaxes(2, 3) @ errors + _SPREAD_WEIGHT * spread, 0.8)
    shared += _WIDE_SPREAD_WEIGHT * blurred(spread, 3.0)
    own = _OWN_SHARE**2 * np.einsum("hwcc->hwc", shared) + _DARK_ERROR**2 + sensor
    own += (_COLOR_ERROR * level) ** 2 + (_BOUNCE_COLOR_ERROR * bounced) ** 2
    return shared + own[..., None] * np.eye(3)


def _ours(score: np.ndarray, window: Window) -> np.ndarray:
    """Return which pixels are not in a blot that lies mostly on the surface beside the disc."""
    blots, _ = label(score >= max(HINT, score[window.disc].max(initial=0) / 2), np.ones((3, 3)))
    side = 1.0 * window.disc - (~window.disc & (window.reach <= 3))
    balance = np.bincount(blots.ravel(), (side * score**2).ravel())
    beside = (balance < 0)[blots] & (blots > 0)
    return blurred(1.0 * beside, window.feature_px / 2) < 0.1


def _fit(window: Window, albedo_error: float) -> np.ndarray:
    """Return the change in the prediction from each material's albedo, and from a last shift.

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
    variance = (blurred(spread, 1.0) + (0.05 * mean) ** 2 + (2 * _DARK_ERROR) ** 2).ravel()
    usable = (window.inside[..., None] & (window.seen < 1)).ravel()
    fitted = np.zeros(len(limits))
    for scale in (16.0, 4.0, 2.0, 2.0):
        weighted = terms.T * (usable / (variance + (error - terms @ fitted) ** 2 / scale))
        fitted = np.linalg.solve(weighted @ terms + np.diag(4 / limits**2), weighted @ error)
        fitted = fitted.clip(-limits, limits)
    return (terms @ fitted).reshape(mean.shape)
