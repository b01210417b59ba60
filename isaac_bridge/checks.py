"""What must hold of Isaac Sim's frames before a mission can trust them."""

from collections.abc import Iterator

import numpy as np

from isaac_bridge.renderer import WHITE, IsaacRenderer


def first_run_checks(renderer: IsaacRenderer) -> Iterator[tuple[bool, str]]:
    """Yield whether each check passed, and what it measured."""
    pinhole, sun = renderer.camera.pinhole, renderer.full_sun
    size_px = np.array([pinhole.width_px, pinhole.height_px])

    for _ in range(2):
        dark = renderer.card(pinhole.centre_px, pinhole.width_px, 0.0)
    yield True, f"Frames of {dark.shape[1]} x {dark.shape[0]} arrive, with the Sun at {sun:.4g}"
    yield dark.max() < 0.001, f"With the Sun off, the brightest pixel is {dark.max():.3f} (0)"

    first_px, second_px = size_px * [0.7, 0.6], size_px * [0.25, 0.2]
    renderer.card(first_px, pinhole.width_px / 8, sun)
    grey = renderer.card(second_px, pinhole.width_px / 8, sun)
    v, u = np.indices(grey.shape)
    centroid_px = np.array([(u * grey).sum(), (v * grey).sum()]) / max(grey.sum(), 1e-9)
    error_px = float(np.linalg.norm(centroid_px - second_px))
    yield error_px < 1, f"A card that jumps is {error_px:.2f} px from its place (under 1)"
    trail = grey[round(first_px[1]), round(first_px[0])]
    yield trail < 0.005, f"Where it was, the frame reads {trail:.3f} (0)"

    for intensity, share, expected, when in [
        (sun, 1 / 4, WHITE, "With most of the view dark"),
        (sun / 4, 2.0, WHITE / 4, "In a quarter of the light"),
    ]:
        level = renderer.card_level(intensity, share)
        yield abs(level / expected - 1) < 0.05, f"{when}, it reads {level:.3f} ({expected:.3f})"
