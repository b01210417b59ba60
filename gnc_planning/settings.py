"""Settings of the planners."""

from pydantic import Field

from gnc_core.settings import Settings


class GreedySettings(Settings):
    """The `greedy` planner's pool and rates."""

    replan_orbits: float = Field(0.5, ge=0.05, le=2)
    """Time between choices of a passive orbit (Eq. 6)."""
    transfer_orbits: float = Field(0.3, ge=0.05, le=1)
    """Time allowed for the transfer to the chosen orbit."""
    radial_amplitudes: tuple[float, ...] = Field((0.7, 0.95, 1.2), min_length=1, max_length=8)
    """The pool's radial amplitudes, in berths. Orbits that come too close are dropped."""
    normal_amplitudes: tuple[float, ...] = Field((0.0, 1.2, 1.7), min_length=1, max_length=8)
    """The pool's cross-track amplitudes, in berths."""
    phases: int = Field(8, ge=1, le=36)
    """In-plane phases in the pool. Each has four cross-track phases."""
    rollout_steps: int = Field(48, ge=4, le=360)
    """K of Eq. 6: positions at which an orbit is judged."""
    min_advantage: float = Field(0.5, ge=0)
    """Expected POIs by which another orbit must beat the present one."""


class LookaheadSettings(Settings):
    """The `lookahead` planner's weights and effort. The unit of cost is a delta-v of n B: the
    mean motion times the berth."""

    time_weight: float = Field(12.0, ge=0, le=1e4)
    """Cost of each orbit that passes before 95% of the lightable POIs are inspected."""
    coverage_weight: float = Field(100.0, ge=0, le=1e6)
    """Cost of missing all lightable POIs; each one costs its share."""
    replan_orbits: float = Field(0.25, ge=0.0625, le=1)
    """Time between plans."""
    search_steps: int = Field(150_000, ge=1000, le=10**8)
    """Paths tried in the first plan. Later plans start from the last one, and try a third as
    many. With the goal `surface`, each tries a fifth."""


class PlanningSettings(Settings):
    """What all planners share, and each one's own section."""

    min_nu: float = Field(0.2, gt=0, le=1)
    """The mission ends when no POI that is left can reach this forecast. A frame is taken only
    for a POI with at least half of it."""
    patches: int = Field(400, ge=10, le=5000)
    """With the goal `surface`: how many points stand for the unchecked area at each routing."""
    min_frame_gain: float = Field(0.016, ge=0, le=0.5)
    """With the goal `surface`: a frame is taken only if it should check this share of the area
    that it spans, or shows a doubtful finding or a POI of your own choice. Early in a flight of
    over 1.3 orbits it takes four times that."""
    greedy: GreedySettings = GreedySettings()
    """The `greedy` planner."""
    lookahead: LookaheadSettings = LookaheadSettings()
    """The `lookahead` planner."""
