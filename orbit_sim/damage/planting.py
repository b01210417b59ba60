"""Choosing where damage goes on the true target, and what it is."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from gnc_core.chance import generator
from gnc_core.errors import InputError
from inspection_scene.pois.table import PoiTable
from inspection_scene.rays import tangent_frames
from inspection_scene.scene import Scene
from inspection_scene.surface.elements import Elements
from orbit_sim.damage.piece import Damage, Site, damaged
from orbit_sim.damage.settings import SHAPE_KINDS, DamageSettings, DamageSite
from orbit_sim.damage.shell import lay
from orbit_sim.true_target import TruthSettings, turned

_TRIES, _REACH, _GAP_FEATURES = 300, 0.6, 6.0
_LEAST_SHAPE_FEATURES = 3.0


def plant_damage(
    settings: DamageSettings,
    nominal: Scene,
    scene: Scene,
    surface: Callable[[], Elements],
    truth: TruthSettings,
    seed: int,
) -> list[Damage]:
    """Return the damage that the user placed, then the random damage, on the true `scene`."""
    pois, rng = scene.pois, generator(seed, "damage")
    if settings.at == "pois" and settings.count > len(pois):
        raise InputError(
            f"'damage.count' is {settings.count}, but there are only {len(pois)} POIs to damage. "
            "Lower it, or raise 'pois.count'."
        )
    planter, sites = Planter(scene, surface, rng), _sites(settings.sites, nominal, scene, truth)
    for given, site in zip(settings.sites, sites, strict=True):
        planter.plant(given.kind, given.size_m or 2 * scene.feature_size_m, iter([site]))
    if settings.at == "pois":
        for i in rng.permutation(len(pois))[: settings.count].tolist():
            planter.draw(Site.of(pois, i, i), settings.kinds, settings.size_features)
        return planter.pieces
    for _ in range(settings.count):
        width = float(np.exp(rng.uniform(*np.log(settings.size_features))))
        for tries_left in reversed(range(_TRIES)):
            planter.draw(planter.apart(width), settings.kinds, (width, width))
            if len(planter.pieces[-1].points_m) or not tries_left:
                break
            planter.pieces.pop()  # Nothing of a wide mark may land on a sliver.
    return planter.pieces


class Planter:
    """Plants one piece after another. A fault of shape changes the model for the next one."""

    def __init__(
        self, scene: Scene, surface: Callable[[], Elements], rng: np.random.Generator
    ) -> None:
        """`surface` gives the true target's elements, which are slow to make if none is needed."""
        self._scene, self._surface, self._rng = scene, surface, rng
        self.pieces: list[Damage] = []

    def anywhere(self) -> Site:
        """Return a site that is drawn by area, from the surface that is still in its place."""
        for _ in range(_TRIES):
            spot_m2 = self._rng.uniform(0, self._area_so_far_m2[-1])
            site = Site.of(self._surface(), int(self._area_so_far_m2.searchsorted(spot_m2)))
            if self.in_place(site):
                return site
        raise InputError("The faults of shape leave no surface to damage. Lower 'damage.count'.")

    def apart(self, width_features: float) -> Site:
        """Return such a site, too far from other pieces to share a finding if there is room."""
        feature_m = self._scene.feature_size_m
        r_m = np.reshape([piece.site.r_target_m for piece in self.pieces], (-1, 3))
        reach_m = _REACH * (
            np.array([piece.size_m for piece in self.pieces]) + width_features * feature_m
        )
        for _ in range(_TRIES):
            site = self.anywhere()
            if np.all(
                np.linalg.norm(r_m - site.r_target_m, axis=1) > reach_m + _GAP_FEATURES * feature_m
            ):
                break
        return site

    def in_place(self, site: Site) -> bool:
        """Return whether no fault of shape has taken a site away."""
        faults = (piece for piece in self.pieces if piece.edits)
        return all(p.distance_m(site.r_target_m) > self._scene.feature_size_m for p in faults)

    def draw(self, site: Site, kinds: Sequence[str], size_features: tuple[float, float]) -> None:
        """Plant a kind that suits a site. A fault of shape goes elsewhere if it does not fit."""
        rng, feature_m = self._rng, self._scene.feature_size_m
        unsuited = ("torn_foil",) if self._on_cells(site) else ("cracked_cell", "missing_cell")
        kinds = [kind for kind in kinds if kind not in unsuited] or kinds
        size_m = feature_m * float(np.exp(rng.uniform(*np.log(size_features))))
        kind = kinds[int(rng.integers(len(kinds)))]
        if kind in SHAPE_KINDS:
            sites = (self.anywhere() if k else site for k in range(_TRIES))
            sites = (site for site in sites if kind != "stowed_wing" or self._on_cells(site))
            self.plant(kind, max(size_m, _LEAST_SHAPE_FEATURES * feature_m), sites)
        else:
            self.plant(kind, size_m, iter([self._beside(site)]))

    def plant(self, kind: str, size_m: float, sites: Iterator[Site]) -> None:
        """Plant a piece at the first of the sites that suits it."""
        if kind not in SHAPE_KINDS:
            self.pieces.append(lay(self._scene, kind, next(sites), size_m, self._rng))
            return
        from orbit_sim.damage.bodies import Bodies
        from orbit_sim.damage.shapes import NEEDS, Shaper

        bodies = Bodies(damaged(self._scene.model, [piece for piece in self.pieces if piece.edits]))
        make = getattr(Shaper(bodies, self._surface(), self._scene.feature_size_m, self._rng), kind)
        if not (piece := next(filter(None, (make(site, size_m) for site in sites)), None)):
            raise InputError(
                f"No place was found for a '{kind}' in 'damage'. It needs {NEEDS[kind]}. "
                "Give a site at such a place, or use another kind."
            )
        self.pieces.append(piece)

    @cached_property
    def _area_so_far_m2(self) -> np.ndarray:
        return np.cumsum(self._surface().area_m2)

    def _on_cells(self, site: Site) -> bool:
        name = self._scene.model.parts[site.part_id].class_name
        return "solar" in name or "cell" in name

    def _beside(self, site: Site) -> Site:
        """Return a site within a feature size of another, on the same stretch of surface."""
        rng, normal, feature_m = self._rng, site.normal, self._scene.feature_size_m
        radius_m, angle = feature_m * np.sqrt(rng.random(8)), rng.uniform(0, 2 * np.pi, 8)
        local_m = np.c_[radius_m * np.cos(angle), radius_m * np.sin(angle), [feature_m / 2] * 8]
        origins_m = site.r_target_m + local_m @ tangent_frames(normal[None])[0]
        hits = self._scene.caster.first_hit(origins_m, -normal)
        for k in np.flatnonzero((hits.distance_m < feature_m) & (hits.normal @ normal > 0.8)):
            r_m = origins_m[k] - hits.distance_m[k] * normal
            return Site(r_m, normal, site.part_id, site.poi_id)
        return site


def _sites(
    sites: tuple[DamageSite, ...], nominal: Scene, scene: Scene, truth: TruthSettings
) -> Iterator[Site]:
    """Yield each site on the true surface.

    A `point` is on the model as its file has it, so it turns with its part, as a POI does.
    """
    from inspection_scene.pois.snapping import snap_pois

    rows = {n: site.point for n, site in enumerate(sites, 1) if site.point}
    if rows:
        r_file, names = np.array([*rows.values()]), ("",) * len(rows)
        table = PoiTable(Path("'damage.sites'"), (*rows,), r_file, 0 * r_file, names, frozenset())
        points = turned(nominal.model, snap_pois(nominal.model, nominal.caster, table), truth)[1]
    point_ids = iter(range(len(rows)))
    for site in sites:
        pois, i = (points, next(point_ids)) if site.poi is None else (scene.pois, site.poi)
        if i >= len(pois):
            raise InputError(
                f"'damage.sites' names POI {i}, but the ids go from 0 to {len(pois) - 1}."
            )
        yield Site.of(pois, i, site.poi)
