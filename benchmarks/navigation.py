"""Is the filter honest about its errors, and what does flying on it cost?

python benchmarks/navigation.py consistency [--runs 50] [--set KEY=VALUE]...
python benchmarks/navigation.py missions [SEED]... [--set KEY=VALUE]...
"""

import argparse
import tempfile
from copy import copy
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import chi2

from gnc_core.messages import State
from gnc_navigation.filter import FilterNavigation
from sunward.loop import fly
from sunward.mission.file import load_mission, parse_overrides
from sunward.mission.resolve import resolve
from sunward.mission.settings import Mission
from sunward.record.recorder import Recorder
from sunward.sides.together import Sides
from sunward.threads import use_one_blas_thread

BLIND = {"metric": "shadow", "camera.enabled": False}
BLOCKS = ("position", "velocity", "chaser attitude", "chaser rate", "target attitude")
CYCLES = 8


def errors(estimate: State, truth: State) -> tuple[np.ndarray, np.ndarray]:
    """Return the error in each of BLOCKS, and its published covariance."""

    def twist(name: str) -> np.ndarray:
        true, estimated = (Rotation.from_quat(getattr(s, name)) for s in (truth, estimate))
        return (true * estimated.inv()).as_rotvec()

    assert estimate.covariance is not None
    pose, rates, target, _ = estimate.covariance
    error = [
        truth.r_hill_m - estimate.r_hill_m,
        truth.v_chaser_mps - estimate.v_chaser_mps,
        twist("q_hill_chaser_xyzw"),
        truth.omega_chaser_radps - estimate.omega_chaser_radps,
        twist("q_hill_target_xyzw"),
    ]
    blocks = [pose[:3, :3], rates[:3, :3], pose[3:, 3:], rates[3:, 3:], target[3:, 3:]]
    return np.array(error), np.array(blocks)


def filter_only(sides: Sides, seed: int, cycles: int = CYCLES) -> tuple[np.ndarray, ...]:
    """Return the NEES and the size of the errors, shape (2 cycles, BLOCKS), on a scripted flight.

    A cycle is a turn of up to 40 degrees with a burn within it, in 1 s steps, and then 50 idle
    steps. Both halves end in a sample. Nothing that is flown depends on the estimate.
    """
    assert sides.world.imager  # Built once, for every seed.
    world, unloader = copy(sides.world), sides.flight.unloader()
    world.mission = world.mission.model_copy(update={"seed": seed})
    simulator, navigation = world.simulator(), sides.flight.navigation(world.hand_over())
    assert isinstance(navigation, FilterNavigation)
    rng, none, samples = np.random.default_rng(seed), np.zeros(3), []
    inertia = np.array(sides.mission.chaser.inertia_kgm2)
    burn_n = sides.mission.chaser.mass_kg * sides.flight.monitor.keep_out_m
    burn_n *= 0.05 * sides.world.ephemeris.mean_motion_radps
    truth = simulator.first()
    assert truth.readings
    navigation.step(truth.readings, none)
    for _ in range(cycles):
        spin_radps, push_n = rng.uniform(-0.02, 0.02, 3), rng.normal(0, burn_n, 3)
        for k in range(90):
            dt_s = 1.0 if k < 40 else sides.world.clock.idle_step_s
            slip_radps = spin_radps * (k < 20) - truth.state.omega_chaser_radps
            torque_nm, force_n = inertia @ slip_radps * 0.4 / dt_s, push_n * (10 <= k < 13)
            next_s = truth.state.t_s + dt_s
            dump_nm = unloader and unloader.step(truth.state, dt_s, torque_nm)
            truth = simulator.step(force_n, torque_nm, next_s, False, dump_nm)
            assert truth.readings
            estimate = navigation.step(truth.readings, force_n)
            if k in (19, 89):
                samples.append(errors(estimate, truth.state))
    error, covariance = map(np.array, zip(*samples, strict=True))
    nees = (error[..., None, :] @ np.linalg.solve(covariance, error[..., None]))[..., 0, 0]
    return nees, np.linalg.norm(error, axis=2)


def consistency(overrides: dict[str, object], runs: int) -> None:
    """Print the NEES, averaged over runs, against its two-sided 95% bounds."""
    sides = Sides(resolve(load_mission("noisy", BLIND | overrides)))
    nees, sizes = np.array([filter_only(sides, seed) for seed in range(runs)]).swapaxes(0, 1)
    low, high = chi2.ppf([0.025, 0.975], 3 * runs) / runs
    print(f"{runs} runs. A mean NEES should be 3, and from {low:.2f} to {high:.2f} at 95% of times")
    for block, mean, size in zip(BLOCKS, nees.mean(axis=0).T, sizes.T, strict=True):
        inside = np.sum((mean >= low) & (mean <= high))
        print(
            f"{block:16} NEES {mean.mean():.2f} ({mean.min():.2f} to {mean.max():.2f}), inside at "
            f"{inside} of {len(mean)} times; last RMS error {np.mean(size[-1] ** 2) ** 0.5:.2g}"
        )


def flight(mission: Mission) -> tuple[dict, np.ndarray]:
    """Return a mission's summary, and how many pixels each POI in a frame was from its patch."""
    sides, misses_px = Sides(resolve(mission)), []
    scene, pose = sides.world.scene, sides.world.camera.pose_in_target
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "frames").mkdir()
        recorder = Recorder(sides.grading, Path(folder), {})
        for step in fly(sides.flight, sides.world):
            recorder.step(step)
            if step.observations is not None:
                miss_px = scene.project(*pose(step.estimate)) - scene.project(
                    *pose(step.truth.state)
                )
                misses_px.extend(np.linalg.norm(miss_px[step.observations.poi_id], axis=1))
        return recorder.save(step.plan.ending), np.array(misses_px)


def missions(overrides: dict[str, object], seeds: list[int]) -> None:
    """Fly `noisy`, and the same mission from the same start on the truth and perfect thrusters."""
    for seed in seeds:
        noisy = load_mission("noisy", BLIND | overrides | {"seed": seed})
        perfect = dict.fromkeys(("thrust_error", "thrust_error_deg", "min_impulse_ns"), 0.0)
        changes = {
            "start": Sides(resolve(noisy)).mission.start,
            "navigation": noisy.navigation.model_copy(update={"mode": "truth"}),
            "chaser": noisy.chaser.model_copy(update=perfect),
        }
        for name, mission in (("truth", noisy.model_copy(update=changes)), ("noisy", noisy)):
            summary, misses_px = flight(mission)
            margins = {key: round(value, 3) for key, value in summary["margins"].items()}
            print(
                f"seed {seed} {name}: {summary['status']}, {summary['inspected_lightable']} of "
                f"{summary['lightable']}, t95 {summary['t95_s']} s, {summary['delta_v_mps']:.3f} "
                f"m/s, {margins}, miss at 50, 95 and 100% "
                f"{np.percentile(misses_px, [50, 95, 100]).round(2)} px",
                flush=True,
            )


if __name__ == "__main__":
    use_one_blas_thread()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["consistency", "missions"])
    parser.add_argument("seeds", type=int, nargs="*", default=list(range(5)))
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    if arguments.what == "consistency":
        consistency(parse_overrides(arguments.set), arguments.runs)
    else:
        missions(parse_overrides(arguments.set), arguments.seeds)
