"""Small planning problems about a circular orbit, with the mean motion and the berth as units."""

import numpy as np
from scipy.linalg import expm

from gnc_planning.lookahead.cost import Horizon
from inspection_scene.directions import CELLS

SAMPLES, SLOTS, DRIFTING, POIS = 24, np.array([1, 7, 13, 19]), 102, 100
SAMPLE_RAD, SHELL_ROWS = 2 * np.pi / 96, 13
PARKED = np.array([0, 1.5, 0, 0, 0, 0])


def hill_rates(n=1.0):
    """Return A of the Clohessy-Wiltshire equations, x' = A x."""
    A = np.eye(6, k=3)
    A[3, 0], A[3, 4], A[4, 3], A[5, 2] = 3 * n**2, 2 * n, -2 * n, -(n**2)
    return A


STEP = expm(hill_rates() * SAMPLE_RAD)
FLOW = np.array([np.linalg.matrix_power(STEP, s) for s in range(SAMPLES + DRIFTING)])


def bits(flags):
    """Return 100 booleans along the last axis as two words."""
    values = flags * (np.uint64(1) << (np.arange(POIS) % 64).astype(np.uint64))
    return np.stack([values[..., :64].sum(axis=-1), values[..., 64:].sum(axis=-1)], axis=-1)


def by_slot(*terms):
    """Return a table of drift that holds the same terms at every slot and sample."""
    return np.tile(np.array(terms, np.float32)[:, None], (len(SLOTS), 1, DRIFTING))


def seen_where(wanted):
    """Return a table in which every POI is seen, at any range, from the cells that are wanted."""
    return (wanted[:, None] * bits(np.ones(POIS, bool))).repeat(SHELL_ROWS, axis=0)


def toy(**changes):
    """Return a problem in which nothing but burns has a cost, and no constraint is near."""
    phi = FLOW.transpose(1, 2, 0).astype(np.float32, order="C")
    horizon = Horizon(
        start=PARKED,
        orbits=PARKED[None],
        slot_sample=SLOTS,
        kick=np.linalg.inv(FLOW[SLOTS])[:, :, 3:].copy(),
        phi=phi,
        phi_target=phi[:3, :, :SAMPLES].copy(),
        seen=seen_where(np.ones(len(CELLS), bool)),
        shells_per_log=6.0,
        lit=bits(np.zeros((SAMPLES, POIS), bool)),
        credit=np.ones(1),
        lightable=bits(np.ones(POIS, bool)),
        left=1.0,
        share=1 / POIS,
        other_weight=0.0,
        time_weight=0.0,
        coverage_weight=0.0,
        drift=by_slot(0, 0, 0),
        drag=by_slot(0, 0, 0),
        spread=by_slot(*[0] * 8),
        passive=False,
        keep_out=0.0,
        keep_out_adrift=np.float32(1),
        velocity_error=0.0,
        thrust_error=0.0,
        keep_in=1e9,
        keep_in_box=np.full(3, 1e9),
        speed_limit=1e9,
        max_impulse=1e9,
        budget=1e9,
    )
    return horizon._replace(**changes)


def states_of(start, dv):
    """Step from sample to sample. At a slot, the state is the one just after its impulse."""
    kicks, states, state = dict(zip(SLOTS, dv, strict=False)), [], np.array(start, float)
    for s in range(len(FLOW)):
        state[3:] += kicks.get(s, 0)
        states.append(state)
        state = STEP @ state
    return np.array(states)
