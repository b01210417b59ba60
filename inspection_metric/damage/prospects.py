"""The chance that a frame will check an element, for the planner."""

import numpy as np

from gnc_core.views import Views
from inspection_scene.scene import Scene

_AT_BEST, _FEATURE_PX, _COS_SUN = 0.9, (0.5, 1.5), (0.0, 0.25)


def chance_of_checking(scene: Scene, views: Views) -> np.ndarray:
    """It needs direct sunlight, and rises with the feature's width as the slant leaves it."""
    feature_px = scene.feature_size_m * scene.camera.pinhole.focal_px / views.range_m
    resolved = np.interp(feature_px * views.cos_view, _FEATURE_PX, (0, _AT_BEST))
    lit = np.interp(views.cos_sun, _COS_SUN, (0, 1)) * views.sun_fraction * views.unshadowed
    return resolved * lit
