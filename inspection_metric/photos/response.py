"""Fitting the tone curve, the vignetting and each material's finish to a survey's pictures."""

from dataclasses import dataclass, replace

import numpy as np

from inspection_metric.photos.photo import CLIPPED, GREY, TONES, light_of
from inspection_metric.photos.shading import (
    AS_MODELLED,
    BASES,
    Response,
    Shading,
    fit_exposure,
    solve,
    weights,
)

_ROUNDS, _PRIOR_PIXELS, _MOST_VIGNETTING = 3, 10.0, 1.5
_OTHER_TONE = 0.97
"""Another curve must leave this share of the usual one's misfit, at most."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Some plain pixels of one picture."""

    shares: np.ndarray
    """Their numbers as shares of white, shape (channels, N)."""
    black: float
    shading: Shading

    def light(self, tone: str) -> np.ndarray:
        """Return their light."""
        return light_of(self.shares, tone, self.black)

    def misfit(self, light: np.ndarray, tone: str) -> np.ndarray:
        """Return how far some light is from theirs, as shares of white."""
        shares = np.linspace(self.black, CLIPPED, 512)
        numbers = np.interp(light, light_of(shares, tone, self.black), shares)
        return numbers - self.shares.clip(self.black, CLIPPED)


def fit_response(
    samples: list[Sample], materials: int, channels: int, usual: str, known: np.ndarray | None
) -> Response:
    """Return the response that fits best. A known finish is kept, but for a cast of colour."""
    finish = np.tile(AS_MODELLED, (materials + 1, channels, 1)) if known is None else known
    finish = finish if finish.shape[1] == channels else (GREY @ finish)[:, None]
    if not samples:
        return Response(usual, 0.0, finish)
    fits = [_fitted(samples, Response(tone, 0.0, finish), known is None) for tone in TONES]
    return min(fits, key=lambda fit: fit[0] * (_OTHER_TONE if fit[1].tone == usual else 1))[1]


def _fitted(samples: list[Sample], start: Response, free: bool) -> tuple[float, Response]:
    """Fit the exposures and all else by turns. The misfit is in the pictures' own numbers."""
    lights, response = [sample.light(start.tone) for sample in samples], start
    sides, material, off_axis = (
        np.concatenate([getattr(sample.shading, name) for sample in samples], axis=-1)
        for name in ("sides", "material", "off_axis")
    )
    seen = np.concatenate(lights, axis=1)
    for _ in range(_ROUNDS):
        exposed = [
            sample.shading.exposed(fit_exposure(light, sample.shading, response))
            for sample, light in zip(samples, lights, strict=True)
        ]
        shading = Shading(np.concatenate(exposed, axis=2), sides, material, off_axis)
        fitted = response.terms(shading, shading.bases).sum(axis=0)
        weight = weights(seen, fitted) * fitted**2
        misfit = np.log((seen + 1e-4) / (fitted + 1e-4)).clip(-1, 1)
        spread = off_axis - np.sum(weight * off_axis) / (weight.sum() + 1e-9)
        slope = np.sum(weight * misfit * spread) / (np.sum(weight * spread**2) + 1)
        cast = np.exp(np.sum(weight * misfit, axis=1) / (weight.sum(axis=1) + 1e-9))
        response = replace(
            response,
            vignetting=float(np.clip(response.vignetting - slope, 0, _MOST_VIGNETTING)),
            finish=response.finish * (cast / cast.mean())[:, None].astype(np.float32),
        )
        if free:
            response = replace(response, finish=_finish(seen, shading, response))
    fitted = response.terms(shading, shading.bases).sum(axis=0)
    parts = np.split(fitted, np.cumsum([light.shape[1] for light in lights])[:-1], axis=1)
    misfits = [sample.misfit(own, start.tone) for sample, own in zip(samples, parts, strict=True)]
    return float(np.log1p(abs(np.hstack(misfits)) / 0.02).mean()), response


def _finish(seen: np.ndarray, shading: Shading, response: Response) -> np.ndarray:
    """Return each material's finish. With few pixels it stays near the model's, with the cast."""
    finish, bare = response.finish.copy(), replace(response, finish=np.ones_like(response.finish))
    bases = bare.terms(shading, shading.bases)
    weighed = bases * weights(seen, response.terms(shading, shading.bases).sum(axis=0))
    for c in range(len(seen)):
        usual = finish[0, c, 0] * AS_MODELLED
        for material in np.unique(shading.material):
            own = shading.material == material
            gram = weighed[:, c, own] @ bases[:, c, own].T
            pull = _PRIOR_PIXELS / own.sum() * np.trace(gram) / BASES
            moments = weighed[:, c, own] @ seen[c, own] + pull * usual
            finish[material, c] = solve(gram + pull * np.eye(BASES), moments)
    return finish
