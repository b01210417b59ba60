"""The Gateway's finishes. Each name begins with the class of the hardware that wears it."""

from dataclasses import dataclass

import numpy as np

from inspection_scene.craft.gateway.patterns import (
    RADIUS,
    TURN,
    U,
    V,
    dots,
    facets,
    gap,
    lines,
    noise,
    tiles,
    within,
)
from inspection_scene.craft.gateway.shapes import Vector

SEED = 2027


@dataclass(eq=False)
class Finish:
    """One square tile of a surface, tile_m on a side, as linear images."""

    tile_m: float
    color: np.ndarray
    roughness: np.ndarray
    metallic: np.ndarray

    def paint(
        self, mask: np.ndarray, color: Vector, roughness: float = 0.6, metallic: float = 0.0
    ) -> "Finish":
        """Cover the masked pixels with another coating."""
        self.color += mask[..., None] * (np.asarray(color) - self.color)
        self.roughness += mask * (roughness - self.roughness)
        self.metallic += mask * (metallic - self.metallic)
        return self


def _coat(
    tile_m: float, color: Vector, mottle: np.ndarray, roughness: float, metallic: float = 0.0
) -> Finish:
    """A base coat, which is brighter and glossier where the mottle is positive."""
    shade = (1 + mottle)[..., None]
    return Finish(tile_m, shade * color, roughness * (1 - mottle / 3), np.full(U.shape, metallic))


def _solar_cells(rng: np.random.Generator) -> Finish:
    mottle = 0.16 * tiles(rng, 16, 8) + 0.16 * tiles(rng, 2, 4)
    return (
        _coat(2.2, (0.030, 0.052, 0.135), mottle, 0.3)
        .paint(lines(U, 16, 0.003), (0.11, 0.14, 0.22), 0.4)
        .paint(lines(V, 8, 0.003), (0.11, 0.14, 0.22), 0.4)
        .paint(lines(V, 4, 0.008), (0.42, 0.44, 0.5), 0.45, 0.4)  # Busbars
        .paint(lines(U, 2, 0.016), (0.3, 0.19, 0.08), 0.5)  # The substrate, between strings
    )


def _array_back(rng: np.random.Generator) -> Finish:
    mottle = 0.12 * tiles(rng, 2, 4) + 0.05 * noise(rng, (2, 14))
    return (
        _coat(2.2, (0.25, 0.11, 0.038), mottle, 0.45)
        .paint(lines(U, 16, 0.004), (0.2, 0.08, 0.025))
        .paint(lines(V, 4, 0.022), (0.1, 0.045, 0.02))
        .paint(lines(U, 2, 0.03), (0.55, 0.33, 0.12), 0.45, 0.3)  # Flat harness
    )


def _radiator(rng: np.random.Generator) -> Finish:
    return (
        _coat(1.9, (0.8, 0.82, 0.85), 0.025 * tiles(rng, 6, 1) + 0.008 * noise(rng, 9), 0.4)
        .paint(lines(U, 6, 0.042), (0.36, 0.42, 0.5), 0.4, 0.3)  # Coolant tubes
        .paint(lines(U, 6, 0.008), (0.66, 0.7, 0.75), 0.35, 0.3)
        .paint(lines(V, 1, 0.012), (0.25, 0.27, 0.3))
    )


def _debris_shield(rng: np.random.Generator) -> Finish:
    mottle = 0.2 * tiles(rng, 4, 3) + 0.025 * noise(rng, (18, 0.8))
    return (
        _coat(2.8, (0.56, 0.58, 0.61), mottle, 0.45, 0.4)
        .paint(dots(4, 18, 0.005, 0.022), (0.1, 0.1, 0.11))  # Fasteners
        .paint(dots(4, 18, 0.005, -0.022), (0.1, 0.1, 0.11))
        .paint(np.maximum(lines(U, 4, 0.012), lines(V, 3, 0.014)), (0.06, 0.065, 0.07))
    )


def _quilt(rng: np.random.Generator) -> Finish:
    pillow = (64 * gap(U + V, 4) * gap(U - V, 4)) ** 0.3
    return (
        _coat(2.0, (0.8, 0.72, 0.56), 0.5 * (pillow - 0.9) + 0.025 * noise(rng, 2), 0.85)
        .paint(np.maximum(dots(4, 4, 0.014), dots(4, 4, 0.014, 1 / 8)), (0.16, 0.12, 0.08))
        .paint(lines(V, 1, 0.035), (0.45, 0.3, 0.14), 0.8)  # Straps
    )


def _foil(rng: np.random.Generator, color: Vector) -> Finish:
    """Crinkles far smaller than a pixel scatter widely, so foil is rough and partly diffuse."""
    mottle = 0.27 * facets(rng, 110) + 0.2 * facets(rng, 900) + 0.04 * noise(rng, (1, 5))
    tape = np.maximum(lines(U, 1, 0.014), lines(V, 2, 0.014))
    return _coat(2.0, color, mottle, 0.38, 0.6).paint(0.7 * tape, (0.36, 0.17, 0.04), 0.35, 0.3)


def _docking_port(rng: np.random.Generator) -> Finish:
    return (
        _coat(0.9, (0.19, 0.26, 0.33), 0.2 * tiles(rng, 3, 3), 0.42, 0.4)
        .paint(lines(U, 3, 0.025), (0.05, 0.06, 0.07))
        .paint(dots(3, 3, 0.04, 1 / 6), (0.75, 0.76, 0.78), 0.4, 0.4)  # Latches
    )


def _shutter(rng: np.random.Generator) -> Finish:
    """One tile covers a lid: padded gores between a hub and a hem of Kapton."""
    seam = gap(TURN, 12) * 2 * np.pi * RADIUS
    padding = 0.3 * (np.minimum(seam / 0.04, 1) ** 0.5 - 1) + 0.02 * noise(rng, 3)
    trim = within(abs(RADIUS - 0.45), 0.05) + within(abs(RADIUS - 0.12), 0.035)
    return (
        _coat(1.8, (0.78, 0.74, 0.68), padding, 0.85)
        .paint(within(seam, 0.005), (0.36, 0.33, 0.3), 0.8)
        .paint(trim, (0.24, 0.075, 0.04), 0.5)
    )


def _arm_sleeve(rng: np.random.Generator) -> Finish:
    return (
        _coat(1.3, (0.8, 0.8, 0.77), 0.045 * noise(rng, (2, 14)), 0.8)
        .paint(lines(V - 0.3, 3, 0.018), (0.35, 0.35, 0.35), 0.8)
        .paint(lines(V - 0.3, 1, 0.13), (0.06, 0.06, 0.07))
    )


def _reflector(rng: np.random.Generator) -> Finish:
    ribs = within(gap(TURN, 16) * 2 * np.pi * RADIUS, 0.003)
    coat = _coat(2.1, (0.8, 0.8, 0.8), 0.012 * noise(rng, 3), 0.55)
    return coat.paint(np.maximum(ribs, lines(RADIUS, 7, 0.004)), (0.52, 0.52, 0.55))


def _thruster(rng: np.random.Generator) -> Finish:
    """Dark alloy, tinted by heat."""
    coat = _coat(0.7, (0.15, 0.125, 0.135), 0.1 * noise(rng, (10, 40)), 0.42, 0.4)
    return coat.paint(
        np.clip(0.35 + 0.3 * noise(rng, (25, 50)), 0, 1), (0.42, 0.21, 0.12), 0.4, 0.5
    )


def _overwrap(rng: np.random.Generator) -> Finish:
    """Wound fibre in glossy resin, under steel straps."""
    coat = _coat(1.1, (0.17, 0.2, 0.13), 0.12 * noise(rng, (1.5, 25)), 0.33)
    return coat.paint(lines(V, 2, 0.075), (0.7, 0.7, 0.68), 0.45, 0.3)


def paint_finishes() -> dict[str, Finish]:
    """Paint every finish, the same each time."""
    rng = np.random.default_rng(SEED)
    grain = noise(rng, 3)
    return {
        "solar_array_cells": _solar_cells(rng),
        "solar_array_back": _array_back(rng),
        "radiator_face": _radiator(rng),
        "habitat_shield": _debris_shield(rng),
        "habitat_glazing": _coat(1.0, (0.03, 0.05, 0.08), 0.03 * grain, 0.15),
        "airlock_quilt": _quilt(rng),
        "foil_gold": _foil(rng, (0.7, 0.42, 0.1)),
        "foil_silver": _foil(rng, (0.56, 0.54, 0.5)),
        "docking_port_anodised": _docking_port(rng),
        "shutter_cloth": _shutter(rng),
        "arm_sleeve": _arm_sleeve(rng),
        "antenna_white": _reflector(rng),
        "thruster_alloy": _thruster(rng),
        "tank_overwrap": _overwrap(rng),
        "structure_metal": _coat(1.0, (0.3, 0.3, 0.31), 0.07 * grain, 0.5, 0.35),
        "structure_handrail": _coat(1.0, (0.8, 0.55, 0.06), 0.03 * grain, 0.5, 0.2),
    }
