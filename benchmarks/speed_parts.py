"""Timings of single components, through Python, in CPU time on one thread."""

import argparse
import subprocess
import time
from collections.abc import Callable
from copy import copy
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from gnc_control.settings import ControlSettings
from gnc_control.thrust import TrackingMpc
from sunward.loop import fly
from sunward.mission.file import load_mission
from sunward.mission.resolve import resolve
from sunward.sides.together import Sides

BLIND = {"metric": "shadow", "camera.enabled": False, "seed": 7}
BASILISK = 2600
"""Simulated seconds per CPU second of Basilisk's inspection scenario, as reported for 2 cores of
this kind at 200 points. It is not run here."""


class Stopwatch:
    """Wraps a method, and keeps the CPU time of each call."""

    def __init__(self) -> None:
        self.calls_s: list[float] = []

    def watch(self, owner: Any, name: str) -> Any:
        """Time owner.name from now on, and return the owner."""
        method = getattr(owner, name)

        def timed(*arguments: Any, **named: Any) -> Any:
            start = time.process_time()
            try:
                return method(*arguments, **named)
            finally:
                self.calls_s.append(time.process_time() - start)

        setattr(owner, name, timed)
        return owner


def seconds(call: Callable[[int], object], count: int) -> float:
    """Return the mean CPU time of call(i), after one call to warm it up."""
    call(0)
    start = time.process_time()
    for i in range(count):
        call(i)
    return (time.process_time() - start) / count


def assembled(**settings: object) -> Sides:
    """Return a camera-off mission. A double underscore in a name stands for a dot."""
    dotted = {name.replace("__", "."): value for name, value in settings.items()}
    return Sides(resolve(load_mission("leo", BLIND | dotted)))


def warm_up() -> None:
    """Load the kernels."""
    sides = assembled(duration_orbits=0.1)
    list(fly(sides.flight, sides.world))


def loop(arguments: argparse.Namespace) -> None:
    """A whole 6-DoF mission with the camera off and a fixed 1 s step, planning timed apart."""
    warm_up()
    for pois in (200, 2000):
        sides, planning = assembled(pois__count=pois, control__max_step_s=1), Stopwatch()
        discrete = planning.watch(sides.flight.discrete_planner(), "_decide")
        trajectory = planning.watch(sides.flight.trajectory_planner(), "_join")
        planning.watch(trajectory, "_turn")
        sides.flight.discrete_planner = lambda built=discrete: built
        sides.flight.trajectory_planner = lambda built=trajectory: built
        start = time.process_time()
        flown_s = max(step.plan.t_s for step in fly(sides.flight, sides.world))
        total_s, planning_s = time.process_time() - start, sum(planning.calls_s)
        rate = flown_s / (total_s - planning_s)
        line = f"{pois} POIs: {rate:.0f} s per CPU s ({flown_s / total_s:.0f} with planning)"
        if pois == 200:
            line += f", {rate / BASILISK:.1f}x Basilisk's reported rate"
        if arguments.peer:
            script = Path(__file__).with_name("speed_peer.py")
            peer = float(subprocess.check_output([arguments.peer, script, str(pois)]))
            line += f", {rate / peer:.0f}x safe-autonomy-simulation's {peer:.1f}"
        print(line)


def replan(_arguments: argparse.Namespace) -> None:
    """The first plan of `lookahead`, and the later ones."""
    warm_up()
    for pois in (200, 2000):
        sides, watch = assembled(pois__count=pois), Stopwatch()
        discrete = watch.watch(sides.flight.discrete_planner(), "_route")
        sides.flight.discrete_planner = lambda built=discrete: built
        list(fly(sides.flight, sides.world))
        first, *later = watch.calls_s
        print(f"{pois} POIs: {first:.2f} s, then at most {max(later):.2f} s")


def mpc(_arguments: argparse.Namespace) -> None:
    """An MPC step, beside cvxpy re-solving the same parametrised problem with a warm start."""
    import cvxpy as cp

    motion, bound_mps2 = assembled().flight.motion, 0.003
    errors = np.cumsum(np.random.default_rng(0).normal(0, [0.01] * 3 + [1e-4] * 3, (200, 6)), 0)
    for nodes in (10, 100):
        settings = ControlSettings(mpc_nodes=nodes)
        ours = TrackingMpc(settings, motion, bound_mps2)
        h, first = ours.node_s, cp.Parameter(6)
        e, u = cp.Variable((6, nodes + 1)), cp.Variable((3, nodes))
        cost = cp.sum_squares(e[:, 1:-1]) + settings.mpc_thrust_weight * cp.sum_squares(u)
        cost += cp.sum_squares(np.linalg.cholesky(ours.cost_to_go).T @ e[:, -1])
        dynamics = [e[:, 0] == first, e[:, 1:] == ours.A @ e[:, :-1] + ours.B @ u]
        limits = [u <= bound_mps2 * h**2, u >= -bound_mps2 * h**2]
        problem = cp.Problem(cp.Minimize(cost), dynamics + limits)

        def theirs(i: int, solver: str, problem: Any = problem, h: float = h) -> None:
            problem.parameters()[0].value = errors[i] * np.repeat([1, h], 3)
            problem.solve(solver=solver, warm_start=True)

        ours_s = seconds(lambda i, ours=ours: ours.accel_hill_mps2(errors[i]), 200)
        theirs_s = min(seconds(lambda i, s=s: theirs(i, s), 200) for s in ("OSQP", "CLARABEL"))
        np.testing.assert_allclose(ours.accel_hill_mps2(errors[-1]), u.value[:, 0] / h**2, 0.01)
        print(f"{nodes} nodes: {1e6 * ours_s:.0f} us, {theirs_s / ours_s:.1f}x cvxpy")


def patches(_arguments: argparse.Namespace) -> None:
    """Scoring a frame with each learned metric, beside the same with its network in eager torch."""
    import torch

    from inspection_metric.legibility.network import Network
    from inspection_metric.vae.network import ClassifierVae

    torch.set_num_threads(1)
    for name, pois in product(("vae", "legibility"), (200, 2000)):
        sides = assembled(pois__count=pois, orbit__phase_deg=0, camera__enabled=True)
        state, metric = sides.world.vehicle().state, sides.flight.metric(name)
        views, uv_px = sides.world.scene.in_frame(state, sides.world.ephemeris)
        frame = views, sides.world.imager.frame(state).image, uv_px
        network = ClassifierVae(len(sides.world.model.classes)) if name == "vae" else Network()
        network.eval()

        def eager(network: Any = network, **inputs: np.ndarray) -> list[np.ndarray]:
            with torch.inference_mode():
                outputs = network(*map(torch.from_numpy, inputs.values()))
            return [o.numpy() for o in (outputs if isinstance(outputs, tuple) else [outputs])]

        sides = []
        for run in (metric.weights.run, eager):
            whole, inner, side = Stopwatch(), Stopwatch(), copy(metric)
            side.weights = inner.watch(SimpleNamespace(run=run), "run")
            sides.append((whole.watch(side, "score"), whole.calls_s, inner.calls_s))
        for _, (side, *_) in product(range(10), sides):  # In turns, so both meet the same load.
            for _ in range(10):
                side.score(*frame)
        ours_s, theirs_s = (np.median(side[1:], axis=1) for side in sides)
        (whole_ms, network_ms), (whole, inner) = 1e3 * ours_s, theirs_s / ours_s
        print(
            f"{name}, {len(views)} patches: {whole_ms:.1f} ms, {whole:.1f}x eager torch; "
            f"the network alone {network_ms:.2f} ms, {inner:.1f}x"
        )
