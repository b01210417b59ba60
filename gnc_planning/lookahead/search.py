"""Simulated annealing over impulses. It is bounded by steps, not by the clock, so it repeats."""

from functools import partial

import numpy as np

from gnc_core.parallel import in_threads
from gnc_core.storage.compiled import compiled
from gnc_planning.lookahead.cost import (
    NO_LIMIT,
    Horizon,
    follow,
    inspection_cost,
    locate,
    violation,
)

_BURN_COST = 0.02  # For each impulse, so that tiny ones are dropped.
_SAFE = 1e-3  # A breach this small, in berths, is well within the horizon's margins.
_POPULATIONS = (32, 16, 8, 4, 2, 1)
_SHARES = 4  # The sketches are priced on this many threads.
_AT_STAKE = 10  # A move wins about one POI in this many, which with the weights scales the cost.
_HOT, _COLD = 0.03, 0.002  # Temperatures, on that scale.
_PENALTIES, _SKETCH_PENALTY = (1.2, 12.0), 0.3  # The price of a berth of breach, on that scale.
_STEPS_PER_SKETCH, _WAITS, _GAP = 20, (3, 10), 4  # Bounds on slots before transfers, and in them.
_PERCENT = dict(new=10, shape=10, z=15, x=10, y=10, x_and_trade=7, trade=8, shift=18, shrink=12)
"""How often `_mutate` makes each move. Below is where each one's share of a uniform number ends."""
_NEW, _SHAPE, _Z, _X, _Y, _X_AND_TRADE, _TRADE, _SHIFT, _ = np.cumsum([*_PERCENT.values()]) / 100
_EARLY_BIAS = 1.5  # Early slots are drawn more, as it is those that will be flown.
_LARGEST, _FINEST = 2.5, 0.04  # A move's size over the temperature's root, and the least share.
_PAIR_FROM, _PAIR_SPAN = 2, 10  # The slots between a pair of impulses: about half an orbit.
_DROPPED = 0.6  # How often shrinking removes an impulse.


def search(
    horizon: Horizon, dv: np.ndarray, steps: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return sequences of impulses that keep the constraints, cheapest first.

    A population of hot runs starts from dv. After each stage the better half is copied over the
    rest and goes on cooler, with a higher price on breaking a constraint, and so on down to one
    run. dv itself, polished, is always a contender.
    """
    stages, found = len(_POPULATIONS), []
    scale = 1 + horizon.time_weight + horizon.coverage_weight / _AT_STAKE
    population = [dv, *_sketches(horizon, steps // _STEPS_PER_SKETCH, scale * _SKETCH_PENALTY, rng)]
    heat = scale * np.geomspace(_HOT, _COLD, stages + 1)
    for stage, penalty in enumerate(scale * np.geomspace(*_PENALTIES, stages)):
        count = _POPULATIONS[stage]
        parents = population[: max(count // 2, 1) if stage else count]
        starts = [parents[i % len(parents)] for i in range(count)] + [dv] * (stage == stages - 1)
        draws = rng.random((len(starts), 1 + steps // stages // len(starts), 8))
        anneal = partial(_anneal, horizon, hot=heat[stage], cold=heat[stage + 1], penalty=penalty)
        runs = in_threads(anneal, starts, draws)
        population = [run[1] for run in sorted(runs, key=lambda run: run[0])]
        found += [run[2:] for run in runs if np.isfinite(run[2])]
    return [impulses for _, impulses in sorted(found, key=lambda run: run[0])]


def _sketches(horizon: Horizon, count: int, penalty: float, rng: np.random.Generator) -> np.ndarray:
    """Return the best of many paths made of one or two transfers between closed orbits.

    Safe paths lie in narrow valleys that annealing seldom crosses, so it starts in several.
    """
    slots, pool = len(horizon.kick), []
    best, free_from = np.zeros((1, slots, 3)), np.zeros(1, int)
    for wait in _WAITS:
        parent = rng.integers(len(best), size=count)
        dv, first = best[parent], free_from[parent] + rng.integers(wait, size=count)
        gaps = rng.integers([0, 1, 1, 1], [1, _GAP, _GAP, _GAP], (count, 4))
        burns = np.minimum(first[:, None] + gaps.cumsum(axis=1), slots - 1)
        kick = horizon.kick[burns].swapaxes(1, 2).reshape(count, 6, 12)
        change = rng.choice(horizon.orbits, count) - horizon.start
        change -= np.einsum("kij,nkj->ni", horizon.kick, dv, optimize=True)
        gram = kick @ kick.swapaxes(1, 2) + 1e-6 * np.eye(6)
        impulses = kick.swapaxes(1, 2) @ np.linalg.solve(gram, change[..., None])
        np.add.at(dv, (np.arange(count)[:, None], burns), impulses.reshape(-1, 4, 3))
        prices = in_threads(partial(_prices, horizon, penalty=penalty), np.array_split(dv, _SHARES))
        top = np.argsort(np.concatenate(prices))[: _POPULATIONS[0]]
        best, free_from = dv[top], burns[top, 2]
        pool.append(best)
    return np.stack(pool, axis=1).reshape(-1, slots, 3)


@compiled(nogil=True)
def _prices(horizon: Horizon, dv: np.ndarray, penalty: float) -> np.ndarray:
    return np.array([_anneal(horizon, path, np.ones((1, 8)), 1.0, 1.0, penalty)[0] for path in dv])


@compiled(nogil=True)
def _anneal(
    horizon: Horizon, dv: np.ndarray, draws: np.ndarray, hot: float, cold: float, penalty: float
) -> tuple[float, np.ndarray, float, np.ndarray]:
    """Return the last cost and impulses, then those of the best safe path on the way."""
    dv, trial, best_dv = dv.copy(), dv.copy(), dv.copy()
    constants = np.empty((len(dv) + 1, 6), np.float32)
    room = np.empty((2, 6, horizon.phi.shape[2]), np.float32)
    earned = np.empty((len(horizon.credit), len(horizon.lightable)), np.uint64)
    burns = np.empty(len(dv), np.int64)
    cost = best = np.inf
    for step in range(len(draws)):
        temperature = hot * (cold / hot) ** (step / len(draws))
        _copy(dv, trial)
        if step:
            _mutate(trial, burns[: _list_burns(dv, burns)], draws[step], temperature)
        limit = cost - temperature * np.log(draws[step, 7] + 1e-300)
        fuel = follow(horizon, trial, constants)
        if fuel > horizon.budget and step:
            continue
        price = fuel + _BURN_COST * _list_burns(trial, burns)
        locate(horizon, trial, constants, room[0])
        price += inspection_cost(horizon, room[0], earned)
        if price > limit:  # Most trials end here, before the costly check of safety.
            continue
        enough = min((limit - price) / penalty, NO_LIMIT)
        breach = violation(horizon, trial, constants, room, enough)
        breach += max(fuel - horizon.budget, 0.0)
        if price + penalty * breach <= limit:
            cost = price + penalty * breach
            _copy(trial, dv)
            if breach < _SAFE and price < best:
                best = price
                _copy(trial, best_dv)
    return cost, dv, best, best_dv


@compiled(inline="always")
def _copy(source: np.ndarray, into: np.ndarray) -> None:
    for k in range(len(source)):
        into[k, 0], into[k, 1], into[k, 2] = source[k, 0], source[k, 1], source[k, 2]


@compiled(inline="always")
def _list_burns(dv: np.ndarray, burns: np.ndarray) -> int:
    count = 0
    for k in range(len(dv)):
        if dv[k, 0] != 0 or dv[k, 1] != 0 or dv[k, 2] != 0:
            burns[count] = k
            count += 1
    return count


@compiled()
def _mutate(dv: np.ndarray, burns: np.ndarray, u: np.ndarray, temperature: float) -> None:
    """Change the impulses in one way, chosen by the uniform numbers u.

    An along-track impulse starts a drift that spoils all that follows, so most moves leave the
    sum of those unchanged.
    """
    kind, anywhere = u[0], int(u[1] ** _EARLY_BIAS * len(dv))
    k = burns[int(u[2] * len(burns))] if len(burns) else anywhere
    other = burns[int(u[1] * len(burns))] if len(burns) else anywhere
    size = _LARGEST * np.sqrt(temperature) * _FINEST ** u[3]
    x, y, z = size * (2 * u[4] - 1), size * (u[5] - 0.5), size * (2 * u[6] - 1)
    if kind < _NEW:
        dv[anywhere, 0] += x
        dv[anywhere, 2] += z
    elif kind < _SHAPE:  # Opposite along-track impulses change the orbit's shape.
        dv[anywhere, 1] += y
        dv[min(anywhere + _PAIR_FROM + int(u[2] * _PAIR_SPAN), len(dv) - 1), 1] -= y
    elif kind < _Z:
        dv[k, 2] += z
    elif kind < _X:
        dv[k, 0] += x
    elif kind < _Y:
        dv[k, 1] += y / 2
    elif kind < _TRADE:  # One impulse takes an along-track part from another.
        dv[k, 0] += x * (kind < _X_AND_TRADE)
        dv[k, 1] += y
        dv[other, 1] -= y
    elif kind < _SHIFT:  # All or part of an impulse moves to a neighbouring slot.
        beside = min(max(k + (1 if u[4] < 0.5 else -1), 0), len(dv) - 1)
        for i in range(3):
            moved = dv[k, i] * min(2 * u[5], 1.0)
            dv[k, i] -= moved
            dv[beside, i] += moved
    else:  # An impulse shrinks or goes, and another takes over its along-track part.
        kept = 0.0 if u[4] < _DROPPED else u[5]
        dv[other, 1] += dv[k, 1] * (1 - kept) * (other != k)
        for i in range(3):
            dv[k, i] *= kept
