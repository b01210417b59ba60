"""What each kind of damage looks like, as a picture to lay over the surface."""

from dataclasses import dataclass

import numpy as np

SIDE = 28
REACH = 0.7
"""The picture spans this much each way from the centre, in units of the damage's width."""
X, Y = np.meshgrid(*[np.linspace(-REACH, REACH, SIDE)] * 2)
_RADIUS, _TURN = np.hypot(X, Y), np.arctan2(Y, X)
_SQUARE = np.maximum(abs(X), abs(Y)) <= 0.5
_DARK = (0.006, 0.006, 0.006)


@dataclass(eq=False)
class Mark:
    """Arrays over X and Y. The colour is linear, and starts as that of the sound surface."""

    color: np.ndarray
    roughness: np.ndarray
    metallic: np.ndarray
    covered: np.ndarray
    """Where the mark replaces the surface."""
    height: np.ndarray
    """Above the surface, in units of the width."""

    def paint(
        self, where: np.ndarray, color: object, roughness: float, metallic: float = 0.0
    ) -> None:
        """Replace the surface there."""
        self.color[where] = np.broadcast_to(np.asarray(color), self.color.shape)[where]
        self.roughness[where], self.metallic[where] = roughness, metallic
        self.covered |= where


def draw_mark(kind: str, color: np.ndarray, rng: np.random.Generator) -> Mark:
    """Return one mark of a kind, on a surface with this colour at each of X and Y."""
    mark = Mark(color.copy(), np.ones_like(X), np.zeros_like(X), np.zeros(X.shape, bool), 0 * X)
    _PAINTERS[kind](mark, rng)
    return mark


def _outline(rng: np.random.Generator, raggedness: float, lobes: int) -> np.ndarray:
    """Return the radius over that of a ragged circle of unit width: below 1 is inside."""
    orders = np.arange(2, 2 + lobes)
    waves = np.cos(_TURN[..., None] * orders + rng.uniform(0, 2 * np.pi, lobes)).sum(axis=-1)
    return 2 * _RADIUS / (1 + raggedness * waves / np.sqrt(lobes))


def _puncture(mark: Mark, rng: np.random.Generator) -> None:
    """A dark hole in a lip of bare metal."""
    outline = _outline(rng, 0.05, 5)
    mark.paint(outline < 1.15, (0.45, 0.45, 0.47), 0.6, 0.3)
    mark.paint(outline < 1, _DARK, 1.0)


def _cracked_cell(mark: Mark, rng: np.random.Generator) -> None:
    """Cracks that spread from one point through the cover glass, and scatter light."""
    x, y = X - rng.uniform(-0.2, 0.2), Y - rng.uniform(-0.2, 0.2)
    for angle in 2 * np.pi * (np.arange(6) + rng.random(6)) / 6:
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        mark.paint(_SQUARE & (along > 0) & (abs(across) < 0.05), (0.5, 0.53, 0.58), 0.7)


def _missing_cell(mark: Mark, rng: np.random.Generator) -> None:
    """The bare substrate, with a pad of adhesive."""
    mark.paint(_SQUARE, (0.42, 0.24, 0.08), 0.6)
    mark.paint(_outline(rng, 0.15, 3) < 0.55, (0.5, 0.47, 0.42), 0.8)


def _torn_foil(mark: Mark, rng: np.random.Generator) -> None:
    """A dark gap, beside a crumpled flap that stands up and shows its silver side."""
    torn, hinge = _outline(rng, 0.18, 7) < 1, rng.uniform(0, 0.2)
    flap = torn & (hinge < X)
    mark.paint(torn, (0.03, 0.028, 0.025), 0.9)
    mark.paint(flap, (0.75, 0.75, 0.77), 0.4, 0.7)
    mark.height = flap * ((REACH - X) * rng.uniform(0.1, 0.3) + rng.uniform(0, 0.02, X.shape))


def _stain(mark: Mark, rng: np.random.Generator) -> None:
    """A matte brown film, through which the surface still shows."""
    cover = rng.uniform(0.6, 0.85)
    film = (1 - cover) * mark.color + cover * np.array([0.14, 0.08, 0.035])
    mark.paint(_outline(rng, 0.15, 3) < 1, film, 0.8)


def _blot(mark: Mark, rng: np.random.Generator) -> None:
    """A film of any one other colour, so that a network learns more than the named kinds."""
    film = mark.color
    while abs(np.log((film + 0.02) / (mark.color + 0.02))).max(axis=2).mean() < 0.4:
        tint, cover = np.exp(rng.normal(size=3) * rng.choice([0, 0.3, 1])), rng.uniform(0.6, 1.3)
        color = np.exp(rng.uniform(np.log(0.01), 0)) * tint / tint.max()
        film = mark.color + min(cover, 1) * (color - mark.color)
    where = _outline(rng, rng.uniform(0, 0.2), int(rng.integers(1, 8))) < 1
    mark.paint(where, film, rng.uniform(0.3, 1), float(rng.random() < 0.2))


_PAINTERS = {
    "blot": _blot,
    "puncture": _puncture,
    "cracked_cell": _cracked_cell,
    "missing_cell": _missing_cell,
    "torn_foil": _torn_foil,
    "stain": _stain,
}
