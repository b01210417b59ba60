"""Print the simulated seconds per CPU second of safe-autonomy-simulation's 6-DoF inspection.

It gets the same 1 s step, orbit and number of points, but no controller or planner to pay for.
`speed.py` runs this with the peer's own Python.
"""

import sys
import time

import numpy as np
from safe_autonomy_simulation.sims import inspection


def rate(points: int, method: str) -> float:
    """Return the rate with one of the peer's integrators, after it has warmed up."""
    options = {"n": 1.131e-3, "integration_method": method}
    chaser = inspection.SixDOFInspector("chaser", position=np.array([0, 50.0, 0]), **options)
    target = inspection.Target("target", points, 22.0, **options)
    simulator = inspection.InspectionSimulator(1.0, [chaser], [target], inspection.Sun(**options))
    simulator.reset()
    simulator.step()
    steps, start = 0, time.process_time()
    while (spent := time.process_time() - start) < 2:
        chaser.add_control(np.array([0, 0, 0, 1e-4, 0, 0]))
        simulator.step()
        steps += 1
    return steps / spent


if __name__ == "__main__":
    print(max(rate(int(sys.argv[1]), method) for method in ("RK45", "Euler")))
