"""What the terminal and the report both say in words: misses, rejected plans and the aftermath."""

import math
from collections import Counter

from gnc_core.messages import STAYING
from gnc_planning.safety.monitor import FOLLOWED_ORBITS
from sunward.record.folder import Run
from sunward.report.answer import STATES, duration, state_of

_NEXT_TO_NOTHING = 0.25
"""Of the POIs that the mission could have inspected, had it lasted long enough."""


def misses(run: Run) -> list[tuple[str, int]]:
    """Return why POIs were missed, the commonest reason first."""
    return Counter(state_of(poi, run) for poi in run.pois if not poi["inspected"]).most_common()


def aftermath(run: Run) -> str:
    """Return how long the chaser is safe for, left as it is, or nothing if that is not known."""
    if (orbits := run.summary.get("safe_orbits")) is None:
        return ""
    if orbits >= max(FOLLOWED_ORBITS, run.mission.safety.clear_orbits):
        return f"Free drift stays outside the keep-out sphere for {orbits:g} orbits or more."
    when = duration(orbits * math.tau / run.summary["mean_motion_radps"])
    return f"Free drift may enter the keep-out sphere after {orbits:g} orbits ({when})."


def remarks(run: Run) -> list[str]:
    """Return what explains a poor flight."""
    return [remark for remark in (_empty(run), _rejected(run)) if remark]


def _empty(run: Run) -> str:
    s, reasons = run.summary, misses(run)
    hopeless = sum(count for reason, count in reasons if reason.startswith("never"))
    if s["inspected"] > _NEXT_TO_NOTHING * (s["pois"] - hopeless):
        return ""
    reason, count = next((r for r in reasons if not r[0].startswith("never")), reasons[0])
    frames = f"in {s['frames']} frames" if s["frames"] else "as it took no frame"
    return (
        f"This flight inspected {s['inspected'] or 'none'} of {s['pois']} POIs, {frames}. "
        f"{count} were missed as '{reason}'. {STATES[reason][1]}"
    )


def _rejected(run: Run) -> str:
    events = [event for event in run.summary["events"] if STAYING in event["event"]]
    if not events:
        return ""
    first, times = events[0], "Once" if len(events) == 1 else f"{len(events)} times"
    return (
        f"{times}, a plan was rejected or not found, and the chaser stayed on its checked path. "
        f"At {duration(first['t_s'])}: {first['event'].partition(STAYING)[2].strip()} If that "
        "cost coverage, give it more thrust, a wider safety.berth_m or looser limits in safety."
    )
