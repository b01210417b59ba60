"""Choosing a lens, and estimating how many frames it takes to check the surface with it."""

import numpy as np

from sunward.mission.settings import Mission

USUAL_BERTHS = 1.3
"""About as near the target's centre as a flight stays for long."""
_REFERENCE_FOV_DEG, _REFERENCE_RANGE_RADII = 20.0, 3.0
_FEATURE_PX = 2.2
"""What a feature spans at the longest range, with the reference camera."""
_OVERLAP, _VIEWS = 1.5, 35.0
"""A target of N frames' worth of area takes the first times N frames, and for all of its views and
lights the second times the root of N. They are fitted to flights with N from 4 to 125."""


def chosen_fov_deg(mission: Mission, radius_m: float, feature_is_given: bool) -> float:
    """Return the field of view for a mission whose limits and berth are filled in.

    From the longest range, a frame spans the same share of any target. For a feature size of the
    user's own, it is instead the widest that resolves it, short of wasting the frame on sky.
    """
    range_m, feature_m = mission.limits.max_range_m, mission.limits.feature_size_m
    assert range_m and feature_m and mission.safety.berth_m
    reference = np.tan(np.radians(_REFERENCE_FOV_DEG / 2))
    half_field = reference * _REFERENCE_RANGE_RADII * radius_m / range_m
    if feature_is_given and mission.surveys:
        whole = min(reference, radius_m / (USUAL_BERTHS * mission.safety.berth_m))
        resolving = mission.camera.width_px / 2 * feature_m / (_FEATURE_PX * range_m)
        half_field = min(resolving, max(half_field, whole))
    return round(float(np.clip(2 * np.degrees(np.arctan(half_field)), 0.5, 120)), 6)


def frame_m2(mission: Mission) -> float:
    """Return the area that a frame spans at the usual range."""
    camera = mission.camera
    assert camera.fov_deg and mission.safety.berth_m
    width_m = 2 * np.tan(np.radians(camera.fov_deg / 2)) * USUAL_BERTHS * mission.safety.berth_m
    return float(width_m**2 * camera.height_px / camera.width_px)


def frames_for_area(mission: Mission, area_m2: float) -> float:
    """Return roughly how many frames check an outer area."""
    spans = area_m2 / frame_m2(mission)
    return float(_OVERLAP * spans + _VIEWS * np.sqrt(spans))
