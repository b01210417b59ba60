"""Choose the points of interest: sampled from the target's surface, or from the user's table."""

from inspection_scene.model import Pois, TargetModel
from inspection_scene.pois.settings import PoiSettings
from inspection_scene.rays import RayCaster


def make_pois(model: TargetModel, caster: RayCaster, settings: PoiSettings, seed: int) -> Pois:
    """Return POIs on outward surfaces. The same seed gives the same ones."""
    if settings.file is None:
        from inspection_scene.pois.sampling import sample_pois

        return sample_pois(model, caster, settings.count, settings.parts, seed)
    from inspection_scene.pois.snapping import snap_pois
    from inspection_scene.pois.table import read_poi_table

    return snap_pois(model, caster, read_poi_table(settings.file))
