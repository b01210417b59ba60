"""Leave out the parts that the user names, and account for those that cannot be read."""

from itertools import compress

from gnc_core.errors import InputError
from inspection_scene.load.patterns import first_matches
from inspection_scene.load.source import Source, listed


def choose_parts(source: Source, exclude: tuple[str, ...]) -> None:
    """Drop what the patterns match. Of what is left and has no triangles, refuse it or note it."""
    names = [(mesh.path, mesh.material.name) for mesh in source.meshes]
    names += [(unread.path, unread.material_name) for unread in source.unread]
    stays = [match is None for match in first_matches(exclude, names, "target.exclude")]
    unread = list(compress(source.unread, stays[len(source.meshes) :]))
    if source.meshes and not any(stays):
        raise InputError(f"target.exclude leaves out all of {source.file}. Narrow its patterns.")
    source.meshes = list(compress(source.meshes, stays))
    if solids := [f"{item.path} ({item.kind})" for item in unread if item.has_surface]:
        raise InputError(
            f"{source.file} has geometry of a kind that Sunward does not read: {listed(solids)}. "
            "Convert it to meshes, or name it in target.exclude to fly as if it were not there."
        )
    if unread:
        source.notes.append(
            "Lines and points have no surface, so these are left out, also from the keep-out "
            f"sphere: {listed(f'{item.path} ({item.kind})' for item in unread)}. Convert any that "
            "are hardware to meshes."
        )
