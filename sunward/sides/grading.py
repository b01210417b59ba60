"""Grading: it knows the world, hears all that the flight said, and tells the flight nothing."""

from functools import cached_property

import numpy as np

from inspection_scene.pois.lightable import Lightable, find_lightable, lit_area
from orbit_sim.grading.area import AreaGrades
from orbit_sim.grading.judge import Judge
from orbit_sim.grading.pois import PoiGrades
from sunward.sides.world import World


class Grading:
    """Builds the yardsticks of one world."""

    def __init__(self, world: World) -> None:
        self.world = world

    @cached_property
    def lightable(self) -> Lightable:
        """Which POIs can be inspected at all."""
        return find_lightable(self.world.true_scene, self.world.ephemeris)

    @cached_property
    def judge(self) -> Judge:
        """The verdict on frames."""
        return Judge(self.world.true_scene, self.world.imager)

    @cached_property
    def can_be_legible(self) -> np.ndarray:
        """Which POIs the judge passes in some view of a fixed grid."""
        from orbit_sim.grading.grid import can_be_legible

        world, render = self.world, self.world.mission.render
        return can_be_legible(world.true_scene, world.imager.settings, render, world.ephemeris)

    def area(self) -> AreaGrades:
        """Return the record of the surface, before any frame."""
        world, elements = self.world, self.world.true_elements
        lit = lit_area(world.true_scene.of(elements), world.ephemeris)
        feature_m = world.scene.feature_size_m
        return AreaGrades(world.surface_map(), elements, lit, world.damage, feature_m)

    def pois(self) -> PoiGrades:
        """Return the record of the POIs, before any frame."""
        world = self.world
        can = self.can_be_legible if world.mission.record.can_be_legible else None
        return PoiGrades(world.true_scene, world.ephemeris, world.imager, self.lightable, can)
