"""The order of the next frames: a beam search over groups of POIs, within the slew limits."""

import numpy as np

from gnc_core.rotations import dot
from gnc_core.storage.compiled import compiled
from gnc_planning.aiming import MAX_AIMS
from gnc_planning.context import Looks
from gnc_planning.slew import SlewLimits

_BEAM = 6
_PATIENCE_PACES = 8.0  # A gain is worth 1/e as much this many paces later.
_NEIGHBOURS, _TWINS = 3, 0.15  # The solid angles in which aims are those, in fields of view.
_OUT_OF_REACH = 2.0  # No cosine is this large.
_ANGLES_RAD = np.linspace(0, np.pi, 721)


def first_frame(
    looks: Looks, worth: np.ndarray, slews: SlewLimits, min_cos: float, frame_cost: float = 0.0
) -> tuple[int, np.ndarray] | None:
    """Return the time index and boresight that begin the best sequence, given each POI's worth."""
    poi_id, local_id = np.unique(looks.poi_id, return_inverse=True)
    t_s, durations_s = np.r_[looks.now_s, looks.t_s], slews.duration_s(_ANGLES_RAD)
    gaps_s = t_s[1:, None] - t_s
    within = np.searchsorted(durations_s, gaps_s, "right") - 1
    reach_cos = np.where(within >= 0, np.cos(_ANGLES_RAD[within]), _OUT_OF_REACH)
    reach_cos[:, 1:][gaps_s[:, 1:] < looks.pace_s] = _OUT_OF_REACH
    k, boresight_eci = _beam_search(
        looks.boresight_eci,
        looks.starts,
        local_id,
        looks.look_eci,
        looks.nu,
        worth[poi_id],
        np.exp((looks.t_s[0] - looks.t_s) / (_PATIENCE_PACES * looks.pace_s)),
        reach_cos,
        min_cos,
        frame_cost,
    )
    return (k, boresight_eci) if k >= 0 else None


@compiled(fastmath=True)
def _groups(look: np.ndarray, min_cos: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return boresights, and for each the rows in its cone and how many they are.

    Each POI gives two: straight at it, and at the middle of its neighbours.
    """
    seeds = np.arange(0, len(look), 1 + 2 * len(look) // MAX_AIMS)
    aims = np.zeros((2 * len(seeds), 3))
    members, counts = np.empty((len(aims), len(look)), np.int64), np.zeros(len(aims), np.int64)
    for a in range(len(aims)):
        seed = look[seeds[a // 2]]
        for row in range(len(look)):
            if dot(seed, look[row]) >= (1 - _NEIGHBOURS * (1 - min_cos) if a % 2 else 1 - 1e-12):
                for i in range(3):
                    aims[a, i] += look[row, i]
        length = np.sqrt(dot(aims[a], aims[a]))
        for i in range(3):
            aims[a, i] /= length
        for row in range(len(look)):
            if dot(aims[a], look[row]) >= min_cos:
                members[a, counts[a]] = row
                counts[a] += 1
    return aims, members, counts


@compiled(fastmath=True)
def _beam_search(
    boresight: np.ndarray,
    starts: np.ndarray,
    poi_id: np.ndarray,
    look: np.ndarray,
    nu: np.ndarray,
    worth: np.ndarray,
    discount: np.ndarray,
    reach_cos: np.ndarray,
    min_cos: float,
    frame_cost: float,
) -> tuple[int, np.ndarray]:
    """Keep the best few sequences that end at each time. Node 0 is now; time k has those from
    1 + k * _BEAM. reach_cos[k, i] is the widest slew to time k from now (i = 0) or time i - 1."""
    nodes = 1 + len(discount) * _BEAM
    score, parent = np.full(nodes, -1.0), np.zeros(nodes, np.int64)
    pointing, left = np.zeros((nodes, 3)), np.zeros((nodes, len(worth)))
    score[0] = 0.0
    _assign(pointing[0], boresight)
    _assign(left[0], worth)
    for k in range(len(discount)):
        first = starts[k]
        aims, members, counts = _groups(look[first : starts[k + 1]], min_cos)
        totals, sources = np.full(len(aims), -1.0), np.zeros(len(aims), np.int64)
        for node in range(1 + k * _BEAM):
            reach = reach_cos[k, (node + _BEAM - 1) // _BEAM]
            for a in range(len(aims) if score[node] >= 0 and reach <= 1 else 0):
                if dot(pointing[node], aims[a]) >= reach - 1e-9:
                    gain = -frame_cost
                    for m in range(counts[a]):
                        row = first + members[a, m]
                        gain += nu[row] * left[node, poi_id[row]]
                    if gain > 0 and score[node] + discount[k] * gain > totals[a]:
                        totals[a], sources[a] = score[node] + discount[k] * gain, node
        for node in range(1 + k * _BEAM, 1 + k * _BEAM + min(_BEAM, len(aims))):
            a = int(np.argmax(totals))
            score[node], parent[node] = totals[a], sources[a]
            _assign(pointing[node], aims[a])
            _assign(left[node], left[sources[a]])
            for m in range(counts[a]):
                left[node, poi_id[first + members[a, m]]] *= 1 - nu[first + members[a, m]]
            for b in range(len(aims)):  # Near twins would fill the beam with one sequence.
                if dot(aims[a], aims[b]) >= 1 - _TWINS * (1 - min_cos):
                    totals[b] = -1.0
    node = int(np.argmax(score))
    while parent[node]:
        node = parent[node]
    return (node - 1) // _BEAM, pointing[node]


@compiled(inline="always")
def _assign(into: np.ndarray, source: np.ndarray) -> None:
    for i in range(len(into)):
        into[i] = source[i]
