"""Break each of the monitor's checks and each term of the planner's cost, and see a test fail.

python benchmarks/mutations.py [WORD...]

Each change is made alone, in a temporary copy of the source. Words choose changes by their names.
It exits with 1 if a change is missed, or if the table no longer fits the source or the tests.
"""

import argparse
import importlib
import multiprocessing
import os
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
MONITOR, DRIFT, JOIN = "safety/monitor.py", "safety/free_drift.py", "trajectory.py"
COST, SEARCH, HORIZON = "lookahead/cost.py", "lookahead/search.py", "lookahead/horizon.py"
TESTS = dict.fromkeys((MONITOR, DRIFT, JOIN), "test_monitor.py") | {
    COST: "test_lookahead_cost.py",
    SEARCH: "test_lookahead_cost.py",
    HORIZON: "test_lookahead_horizon.py",
}
"""The tests of each file of gnc_planning."""
INTERPRETED = COST, SEARCH, HORIZON
"""Their problems are so small that Python is quicker than compiling each change."""
LIBRARIES = "numba", "pydantic", "pytest", "scipy.integrate", "scipy.interpolate", "scipy.optimize"
"""Imported once, before the forks."""

# A name, the file, the old text, the new text, and pytest's -k for the tests that must notice.
MUTATIONS = [
    ("finite states", MONITOR, "np.isfinite(path.state_hill).all()", "True", "cannot_fly"),
    ("finite burns", MONITOR, "np.isfinite(path.accel_hill_mps2).all()", "True", "cannot_fly"),
    ("thrust", MONITOR, "> self._max_accel_mps2", "> np.inf", "cannot_fly"),
    ("last knot coasts", MONITOR, "path.accel_hill_mps2[-1].any()", "False", "cannot_fly"),
    ("follows from its burns", MONITOR, "hill[1:]) > 1)", "hill[1:]) > np.inf)", "cannot_fly"),
    ("keep-out", MONITOR, "0)) - self.keep_out_m", "0))", "each_margin"),
    ("tracking error", MONITOR, "-= safety.tracking_error_m", "-= 0", "each_margin"),
    ("chords", MONITOR, " - chords_m**2 / 4", "", "dash"),
    ("times between the ends", MONITOR, "np.r_[grid_s, end_s,", "np.r_[end_s,", "very_end"),
    ("time at the end", MONITOR, "np.r_[grid_s, end_s,", "np.r_[grid_s,", "very_end"),
    ("keep-in", MONITOR, " - range_m.max()", "", "each_margin"),
    ("speed", MONITOR, " - speed_mps", "", "each_margin"),
    ("box", MONITOR, "if safety.keep_in_box_m:", "if False:", "each_margin"),
    ("passive", MONITOR, "if safety.passively_safe:", "if False:", "each_margin"),
    ("passive when off", MONITOR, "if safety.passively_safe:", "if True:", "each_margin"),
    ("passive errors", MONITOR, "safety.errors(burned_mps)", "0.0", "errors_of_the_state"),
    ("widened errors", MONITOR, "safety or self.safety", "self.safety", "errors_of_the_state"),
    ("burn memory", MONITOR, "ORBITS = 1 / 24", "ORBITS = 1 / 48", "remembered"),
    ("drag error", DRIFT, "max(drag_error, model_error)", "model_error", "twice_the_drag"),
    ("drag's model error", DRIFT, "max(drag_error, model_error)", "drag_error", "worst and drag"),
    ("solar error", DRIFT, "model_error), model_error", "model_error), 0.0", "worst and solar"),
    ("Sun in a slew", MONITOR, " - self.safety.sun_exclusion_deg", "", "slew_past"),
    ("enforce in a slew", MONITOR, "self.safety.enforce and not", "not", "slew_past"),
    ("enforce always", MONITOR, "margins if safety.enforce", "margins if True", "each_margin"),
    ("enforce never", MONITOR, "margins if safety.enforce", "margins if False", "each_margin"),
    ("keep-out always", MONITOR, '{"keep_out_m": margins["keep_out_m"]}', "{}", "each_margin"),
    ("join heeds the monitor", JOIN, "= monitor.objection(", "= '' and (", "monitor_passes"),
    ("join starts here", JOIN, "state_hill) > 1:", "state_hill) > np.inf:", "elsewhere"),
    ("join budget", JOIN, "self._fuel.empty_s(goal) < goal.t_s[-1]", "False", "budget"),
    ("cost fuel", SEARCH, "price = fuel + ", "price = ", "fuel_is"),
    ("cost of a burn", SEARCH, "_BURN_COST * _list", "0 * _list", "each_burn"),
    ("cost budget", SEARCH, "max(fuel - horizon.budget, 0.0)", "0.0", "budget"),
    ("cost step", COST, "_STEP * step", "0", "time_"),
    ("cost slope", COST, "_SLOPE * slope", "0", "time_"),
    ("cost haste", COST, "_HASTE * left", "0", "time_"),
    ("cost time weight", COST, "horizon.time_weight", "12.0", "time_"),
    ("cost coverage", COST, "horizon.coverage_weight", "0", "coverage"),
    ("cost light", COST, "lit[s, word] & ", "", "coverage"),
    ("cost sight", COST, "hits & seen[place, word]", "hits", "coverage"),
    ("cost credit", COST, "left -= credit[level]", "left -= credit[0]", "credit"),
    ("cost other POIs", COST, "horizon.other_weight * extra", "0", "lightable"),
    ("cost other credit", COST, "extra += credit[level]", "extra += 1", "lightable"),
    ("cost lightable", COST, "new & lightable[word]", "new", "lightable"),
    ("cost keep-out", COST, "horizon.keep_out - distance", "0", "a_limit"),
    ("cost keep-in", COST, "_KEEP_IN_WEIGHT * too_far", "0", "a_limit"),
    ("cost box", COST, "abs(after[i, s]) - horizon.keep_in_box[i]", "0", "a_limit"),
    ("cost speed", COST, "too_far, too_fast)", "too_far)", "a_limit"),
    ("cost impulse", COST, "max(size - horizon.max_impulse, 0.0)", "0", "largest"),
    ("cost passive", COST, "if horizon.passive:", "if False:", "unless"),
    ("cost passive when off", COST, "if horizon.passive:", "if True:", "unless"),
    ("cost believed drift", COST, "= horizon.drift, ", "= 0 * horizon.drift, ", "believed"),
    ("cost drag", COST, " - abs(_dot(normal, push))", "", "drag"),
    ("cost position", COST, " - np.sqrt(abs(fixed))", "", "position"),
    ("cost velocity", COST, "horizon.velocity_error + ", "", "velocity"),
    ("cost thrust", COST, " + horizon.thrust_error * dv", "", "thrust"),
    ("cost cut-short burn", COST, " + min(_dot(normal, burn), _ZERO)", "", "cut_short"),
    ("cost mid-burn", COST, "_nearest(place, burn, _ZERO)", "place", "cut_short"),
    ("cost tilt", COST, "(x + x) * y", "_ZERO", "line_to"),
    ("cost second plane", COST, "_beyond(across,", "_beyond(nearest,", "no_bound"),
    ("horizon position", HORIZON, "* safety.position_error_m", "* 0", "position"),
    ("horizon velocity", HORIZON, "=safety.velocity_error_mps", "=0", "velocity"),
    ("horizon drag", HORIZON, "max(safety.drag_error, model_error)", "model_error", "drag"),
    ("horizon solar", HORIZON, "drift[..., 1:] * model_error", "drift[..., 1:] * 0", "solar"),
    ("horizon tracking", HORIZON, "safety.clear_m(keep_out_m)", "keep_out_m", "each_limit"),
]
PASSED, FAILED = 0, 1
"""Of pytest's exit codes. The others mean that no test had its say."""


def _pytest(copy: Path, file: str, chosen: str) -> None:
    import numba
    import pytest

    os.chdir(copy)
    sys.path.insert(0, str(copy))
    sys.dont_write_bytecode = True  # Python could take a changed file for the one it has compiled.
    os.environ["NUMBA_DISABLE_JIT"] = str(int(file in INTERPRETED))
    os.environ["NUMBA_CACHE_DIR"] = str(copy / "kernels")
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    numba.core.config.reload_config()
    with open(copy / "log", "w") as log:
        os.dup2(log.fileno(), sys.stdout.fileno())
    tests = f"test/test_gnc_planning/{TESTS[file]}"
    sys.exit(pytest.main([tests, "-qx", "--assert=plain", "--tb=line", "-k", chosen]))


def exit_code(copy: Path, file: str, chosen: str) -> int | None:
    """Run some of a file's tests on the copy, in a process of their own."""
    process = multiprocessing.get_context("fork").Process(target=_pytest, args=(copy, file, chosen))
    process.start()
    process.join()
    return process.exitcode


def verdict(copy: Path, file: str, old: str, new: str, chosen: str) -> str:
    """Make one change, test it, and undo it."""
    path = copy / "gnc_planning" / file
    text = path.read_text()
    if text.count(old) != 1:
        return f"STALE (the old text is there {text.count(old)} times)"
    path.write_text(text.replace(old, new))
    code = exit_code(copy, file, chosen)
    path.write_text(text)
    if code == FAILED and "AssertionError" in (copy / "log").read_text():
        return "caught"
    return "MISSED" if code == PASSED else "BROKEN (no assertion failed)"


def main() -> int:
    """Print what becomes of each change."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    words, began_s = parser.parse_args().words or [""], time.monotonic()
    rows = [row for row in MUTATIONS if any(word in row[0] for word in words)]
    if not rows:
        parser.error("No change has any of those words in its name.")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for library in LIBRARIES:
        importlib.import_module(library)
    with TemporaryDirectory() as scratch:
        copy = Path(scratch) / "source"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "runs"))
        for tests, file in {TESTS[row[1]]: row[1] for row in rows}.items():
            chosen = " or ".join({f"({row[4]})" for row in rows if TESTS[row[1]] == tests})
            if exit_code(copy, file, chosen) != PASSED:
                print(f"{tests} fails with nothing changed:\n{(copy / 'log').read_text()}")
                return 1
        caught = 0
        for name, *change in rows:
            result = verdict(copy, *change)
            caught += result == "caught"
            print(f"{name:24} {result}", flush=True)
    print(f"{caught} of {len(rows)} caught in {time.monotonic() - began_s:.0f} s")
    return int(caught < len(rows))


if __name__ == "__main__":
    sys.exit(main())
