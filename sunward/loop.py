"""The whole mission in one process."""

from collections.abc import Iterator

import numpy as np

from gnc_core.messages import Step
from gnc_navigation.filter import FilterNavigation
from sunward.sides.flight import Flight
from sunward.sides.world import World


def fly(flight: Flight, world: World) -> Iterator[Step]:
    """Call the components in turn, as the ROS graph does, and yield each step to the last."""
    simulator, navigation = world.simulator(), flight.navigation(world.hand_over())
    inspector, discrete = flight.inspector(), flight.discrete_planner()
    trajectory, unloader = flight.trajectory_planner(), flight.unloader()
    attitude, thrust = flight.attitude_controller(), flight.thrust_controller()
    truth, plan, force_n = simulator.first(), None, np.zeros(3)
    while True:
        if isinstance(navigation, FilterNavigation):
            assert truth.readings
            state = navigation.step(truth.readings, force_n)
        else:
            state = navigation.step(truth.state)
        observations = inspector.step(state, truth.frame) if truth.frame else None
        decision = discrete.step(state, truth.frame, observations, plan)
        plan = trajectory.step(state, decision)
        force_n, torque_nm = thrust.step(state, plan), attitude.step(state, plan)
        dump_nm = unloader.step(state, plan.next_s - plan.t_s, torque_nm) if unloader else None
        yield Step(truth, state, observations, decision, plan, force_n, torque_nm, dump_nm)
        if plan.ending:
            return
        truth = simulator.step(force_n, torque_nm, plan.next_s, plan.capture, dump_nm)
