"""What each kind of damage looks like, as a picture to lay over the surface."""

import numpy as np

REACH = 0.7
"""The picture spans this much each way from the centre, in units of the damage's width."""
LEAST_SIDE = 28
_DARK = (0.006, 0.006, 0.006)


def grid(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Return x and y at the points of a picture, in units of the damage's width."""
    x, y = np.meshgrid(*[np.linspace(-REACH, REACH, side)] * 2)
    return x, y


class Mark:
    """Arrays over a `grid`. The colour is linear, and starts as that of the sound surface."""

    def __init__(self, color: np.ndarray) -> None:
        self.x, self.y = grid(len(color))
        self.color, self.roughness, self.metallic = color.copy(), 1 + 0 * self.x, 0 * self.x
        self.covered = np.zeros(self.x.shape, bool)
        """Where the mark replaces the surface."""
        self.height = 0 * self.x
        """Above the surface, in units of the width."""
        self.square = np.maximum(abs(self.x), abs(self.y)) <= 0.5

    def paint(
        self, where: np.ndarray, color: object, roughness: float, metallic: float = 0.0
    ) -> None:
        """Replace the surface there."""
        self.color[where] = np.broadcast_to(np.asarray(color), self.color.shape)[where]
        self.roughness[where], self.metallic[where] = roughness, metallic
        self.covered |= where

    def outline(self, rng: np.random.Generator, raggedness: float, lobes: int) -> np.ndarray:
        """Return the radius over that of a ragged circle of unit width: below 1 is inside."""
        turns = np.arctan2(self.y, self.x)[..., None] * np.arange(2, 2 + lobes)
        waves = np.cos(turns + rng.uniform(0, 2 * np.pi, lobes)).sum(axis=-1)
        return 2 * np.hypot(self.x, self.y) / (1 + raggedness * waves / np.sqrt(lobes))


def draw_mark(kind: str, color: np.ndarray, rng: np.random.Generator) -> Mark:
    """Return one mark of a kind, on a surface with this colour at each point of a `grid`."""
    mark = Mark(color)
    _PAINTERS[kind](mark, rng)
    return mark


def _puncture(mark: Mark, rng: np.random.Generator) -> None:
    """A dark hole in a lip of bare metal."""
    outline = mark.outline(rng, 0.05, 5)
    mark.paint(outline < 1.15, (0.45, 0.45, 0.47), 0.6, 0.3)
    mark.paint(outline < 1, _DARK, 1.0)


def _cracked_cell(mark: Mark, rng: np.random.Generator) -> None:
    """Cracks that spread from one point through the cover glass, and scatter light."""
    x, y = mark.x - rng.uniform(-0.2, 0.2), mark.y - rng.uniform(-0.2, 0.2)
    for angle in 2 * np.pi * (np.arange(6) + rng.random(6)) / 6:
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        mark.paint(mark.square & (along > 0) & (abs(across) < 0.05), (0.5, 0.53, 0.58), 0.7)


def _missing_cell(mark: Mark, rng: np.random.Generator) -> None:
    """The bare substrate, with a pad of adhesive."""
    mark.paint(mark.square, (0.42, 0.24, 0.08), 0.6)
    mark.paint(mark.outline(rng, 0.15, 3) < 0.55, (0.5, 0.47, 0.42), 0.8)


def _torn_foil(mark: Mark, rng: np.random.Generator) -> None:
    """A dark gap, beside a crumpled flap that stands up and shows its silver side."""
    torn, hinge = mark.outline(rng, 0.18, 7) < 1, rng.uniform(0, 0.2)
    flap = torn & (hinge < mark.x)
    mark.paint(torn, (0.03, 0.028, 0.025), 0.9)
    mark.paint(flap, (0.75, 0.75, 0.77), 0.4, 0.7)
    slope = rng.uniform(0.1, 0.3)
    nearest = np.arange(len(flap)) * LEAST_SIDE // len(flap)
    crumples = rng.uniform(0, 0.02, (LEAST_SIDE, LEAST_SIDE))[np.ix_(nearest, nearest)]
    mark.height = flap * ((REACH - mark.x) * slope + crumples)


def _stain(mark: Mark, rng: np.random.Generator) -> None:
    """A matte brown film, through which the surface still shows."""
    cover = rng.uniform(0.6, 0.85)
    film = (1 - cover) * mark.color + cover * np.array([0.14, 0.08, 0.035])
    mark.paint(mark.outline(rng, 0.15, 3) < 1, film, 0.8)


def _blot(mark: Mark, rng: np.random.Generator) -> None:
    """A film of any one other colour, so that a network learns more than the named kinds."""
    film = mark.color
    while abs(np.log((film + 0.02) / (mark.color + 0.02))).max(axis=2).mean() < 0.4:
        tint, cover = np.exp(rng.normal(size=3) * rng.choice([0, 0.3, 1])), rng.uniform(0.6, 1.3)
        color = np.exp(rng.uniform(np.log(0.01), 0)) * tint / tint.max()
        film = mark.color + min(cover, 1) * (color - mark.color)
    where = mark.outline(rng, rng.uniform(0, 0.2), int(rng.integers(1, 8))) < 1
    mark.paint(where, film, rng.uniform(0.3, 1), float(rng.random() < 0.2))


_PAINTERS = {
    "blot": _blot,
    "puncture": _puncture,
    "cracked_cell": _cracked_cell,
    "missing_cell": _missing_cell,
    "torn_foil": _torn_foil,
    "stain": _stain,
}
