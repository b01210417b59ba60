"""The distances that a mission keeps to, and their defaults from the target's size."""

from pydantic import Field

from gnc_core.errors import InputError
from gnc_core.settings import Settings


class LimitSettings(Settings):
    """Where the chaser may fly and what counts as a view. R is the target's bounding radius."""

    keep_out_radius_m: float | None = Field(None, gt=0, le=1e4)
    """The chaser's centre stays this far from the target's. Default: R, the chaser's radius and
    `standoff_m`."""
    standoff_m: float | None = Field(None, ge=0, le=1e4)
    """The least gap between the chaser and the farthest point of the hull. Default: 0.1 R."""
    max_range_m: float | None = Field(None, gt=0, le=1e5)
    """Longest range at which a POI can be inspected. Default: 3 R, or 2.4 times
    `safety.berth_m` if that is more."""
    max_incidence_deg: float = Field(70.0, ge=10, le=85)
    """Largest angle between a POI's normal and the direction to the camera."""
    feature_size_m: float | None = Field(None, gt=0, le=100)
    """The smallest detail of interest. Default: R / 110."""
    patch_size_m: float | None = Field(None, gt=0, le=1000)
    """Side of the square around a POI that an image metric sees. Default: 8 feature sizes."""

    def resolved(self, target_radius_m: float, chaser_radius_m: float) -> "LimitSettings":
        """Return these settings with the defaults filled in, or refuse them as unflyable."""
        hull_m = (
            1.1 * target_radius_m if self.standoff_m is None else target_radius_m + self.standoff_m
        )
        keep_out_m = self.keep_out_radius_m or hull_m + chaser_radius_m
        if self.standoff_m is not None and keep_out_m < hull_m + chaser_radius_m - 1e-9:
            raise InputError(
                f"'limits.standoff_m' needs a keep-out radius of {hull_m + chaser_radius_m:.4g}, "
                f"and 'limits.keep_out_radius_m' is {keep_out_m:.4g}. Remove one."
            )
        range_m = self.max_range_m or max(3 * target_radius_m, 2.4 * keep_out_m)
        feature_m = self.feature_size_m or target_radius_m / 110
        if keep_out_m < target_radius_m + chaser_radius_m:
            raise InputError(
                f"'limits.keep_out_radius_m' is {keep_out_m:.4g}, which lets the chaser touch the "
                f"target. Make it at least {target_radius_m + chaser_radius_m:.4g}, or remove it."
            )
        if range_m < 1.25 * keep_out_m:
            raise InputError(
                f"'limits.max_range_m' is {range_m:.4g}, too short to see the target from outside "
                f"the keep-out sphere. Make it at least {1.25 * keep_out_m:.4g}, or remove it."
            )
        return self.with_defaults(
            keep_out_radius_m=keep_out_m,
            max_range_m=range_m,
            feature_size_m=feature_m,
            patch_size_m=8 * feature_m,
        )
