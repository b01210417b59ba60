"""The station's modules, named and sized after NASA's published Gateway model.

The stack runs along x, from the Power and Propulsion Element (PPE) through HALO to I-Hab. The
refuelling module (ERM) and the airlock hang below it, and the wings spread along y. Pressurised
modules are built about their own z axis and then placed.
"""

import numpy as np

from inspection_scene.craft.gateway import fittings as fit
from inspection_scene.craft.gateway.fittings import Pieces, on_hull, place, spokes
from inspection_scene.craft.gateway.shapes import Vector, X, Y, Z, box, lathe, rod

SEED = 11
ERM_X_M, AIRLOCK_X_M = 4.375, 11.9


def _hull(finish: str, radius_m: float, start_m: float, end_m: float, cone_m: float) -> Pieces:
    """A barrel with conical ends, frames where they meet it, and handrails along it."""
    low_m, high_m = start_m + cone_m, end_m - cone_m
    profile_m = [(0, start_m), (0.85, start_m), (radius_m, low_m), (radius_m, high_m)]
    pieces = [(finish, lathe([*profile_m, (0.85, end_m), (0, end_m)], 64))]
    pieces += fit.hoop(radius_m, low_m) + fit.hoop(radius_m, high_m)
    for outward in spokes(4, 32):
        for z_m in np.arange(low_m + 0.5, high_m - 0.35, 0.95):
            pieces += on_hull(fit.handrail(), radius_m, z_m, outward)
    return pieces


def _ppe(rng: np.random.Generator) -> Pieces:
    pieces = [
        ("foil_gold", box((-2.85, 0, 0), (4.1, 2.6, 2.7), rng)),
        ("foil_silver", lathe([(1.25, 0), (1.25, 0.3), (0.95, 1.0)]).placed((-0.8, 0, 0), X)),
        ("foil_silver", box((-4.98, 0, 0), (0.12, 2.2, 2.3))),
    ]
    for y_m in (-0.72, 0, 0.72):
        pieces += place(fit.hall_thruster(0.33), (-5.18, y_m, 0), -X)
        pieces += fit.strut((-5.0, y_m, 0), (-5.2, y_m, 0), 0.12)
    for s in (-1, 1):
        pieces.append(("radiator_face", box((-1.65, s * 1.37, 0), (1.4, 0.04, 2.3))))
        pieces += place(fit.tank(0.4, 1.9), (-2.9, -0.75 * s, s * 1.37), s * Z, X)
        pieces += place(
            fit.equipment("foil_silver", (0.9, 0.8, 0.4), rng), (-3.3, 0.6 * s, s * 1.37), s * Z, X
        )
        for t in (-1, 1):
            pieces += place(fit.hall_thruster(0.26), (-5.04, t * 0.6, s * 0.8), -X)
            pieces += place(fit.thruster_pod(), (-4.55, t * 0.8, s * 1.37), s * Z, X)
            pieces += fit.strut((-4.9, t * 1.3, s * 1.35), (-0.8, t * 1.3, s * 1.35), 0.05)
    pieces += place(fit.antenna(0.85, 1.3, (0.6, -0.4, 0.7)), (-1.4, 0, 1.35), Z, X)
    pieces += place(fit.antenna(1.0, 1.95, (0.4, 0.5, 0.75)), (-1.4, 0.2, -1.35), -Z, X)
    return pieces + place(fit.antenna(0.4, 0.35, Z), (-4.2, 1.3, 0.5), Y)


def _halo(rng: np.random.Generator) -> Pieces:
    radius_m = 1.6
    pieces = _hull("habitat_shield", radius_m, 0.05, 7.38, 0.55) + fit.hoop(radius_m, 3.1)
    for outward in spokes(6):
        finish = "foil_gold" if outward[1] > 0.1 else "foil_silver"
        pieces += on_hull(fit.equipment(finish, (1.1, 0.6, 0.36), rng), radius_m, 1.4, outward)
    for outward in (Y, -Y):
        pieces += on_hull(fit.antenna(0.55, 0.42, (-0.3, 0.3, 1)), radius_m, 6.1, outward)
        pieces += on_hull(fit.window(), radius_m, 2.5, outward)
    for outward in (X, -X):
        pieces.append(("habitat_shield", rod(ERM_X_M * Z, ERM_X_M * Z + 1.75 * outward, 0.95, 32)))
        pieces += on_hull(fit.thruster_pod(), radius_m, 2.55, outward)
    pieces += on_hull(fit.tank(0.3, 1.5), radius_m, 4.3, Y)
    return place(pieces, (0, 0, 0), X, Z)


def _ihab(rng: np.random.Generator) -> Pieces:
    radius_m, port_m = 1.78, AIRLOCK_X_M
    pieces = _hull("habitat_shield", radius_m, 7.96, 14.2, 0.6) + fit.hoop(radius_m, 10.5)
    for outward in spokes(4):
        pieces.append(("habitat_shield", rod(port_m * Z, port_m * Z + 1.85 * outward, 0.95, 32)))
        pieces += on_hull(
            fit.equipment("foil_silver", (1.0, 0.7, 0.28), rng), radius_m, 9.4, outward
        )
    for outward in spokes(4, 58):
        pieces += on_hull(fit.window(), radius_m, 11.0, outward)
        pieces += on_hull(fit.tank(0.22, 1.3), radius_m, 9.5, outward)
    return place(pieces, (0, 0, 0), X, Z)


def _erm(rng: np.random.Generator) -> Pieces:
    pieces = _hull("foil_silver", 1.35, 2.6, 6.2, 0.4) + _hull("habitat_shield", 1.5, 6.1, 8.1, 0.4)
    for outward in spokes(4):
        pieces += on_hull(fit.tank(0.35, 2.3), 1.35, 4.4, outward)
    for outward in spokes(4, 55):
        pieces += on_hull(fit.equipment("foil_gold", (1.5, 0.55, 0.4), rng), 1.35, 4.1, outward)
        pieces += on_hull(fit.thruster_pod(), 1.35, 5.45, outward)
    for outward in spokes(6):
        pieces += on_hull(fit.window(), 1.5, 7.1, outward)
    return place(pieces, ERM_X_M * X, -Z, X)


def _airlock(rng: np.random.Generator) -> Pieces:
    pieces = _hull("airlock_quilt", 1.75, 2.6, 6.3, 0.55) + _hull(
        "airlock_quilt", 1.2, 6.2, 8.4, 0.3
    )
    # The small science airlock, with its hatch, stands out to one side.
    science = _hull("airlock_quilt", 0.95, 0.0, 1.8, 0.1) + place(fit.window(), 1.8 * Z)
    pieces += on_hull(science, 1.45, 4.5, Y)
    pieces += on_hull(fit.equipment("foil_gold", (1.2, 0.9, 0.6), rng), 1.75, 4.4, -Y)
    for outward in spokes(2, 55):
        pieces += on_hull(fit.tank(0.32, 1.7), 1.75, 4.5, outward)
    for outward in (X, -X):
        pieces += on_hull(fit.window(), 1.2, 7.3, outward)
    return place(pieces, AIRLOCK_X_M * X, -Z, X)


def _pair(wing: Pieces, origin_m: Vector, facing: Vector) -> Pieces:
    """One wing along +y and another along -y."""
    return place(wing, origin_m, facing, Y) + place(wing, origin_m, facing, -Y)


def _radiators(origin_m: Vector, tip_m: float, width_m: float, fold_m: float) -> Pieces:
    wing = fit.radiator_wing(2.7, tip_m, width_m, 5, fold_m)
    for s in (-1, 1):
        wing += fit.strut((1.0, s * 0.15, 0), (2.7, s * 0.4 * width_m, fold_m), 0.045)
    return _pair(wing, origin_m, Z)


def _ports() -> dict[str, Pieces]:
    """Mated ports meet face to face. A free one has a shutter, hinged towards the given side."""
    mated = {
        "HALO/NDS_forward": ((7.375, 0, 0), X),
        "HALO/NDS_nadir": ((ERM_X_M, 0, -1.97), -Z),
        "IHab/NDS_aft": ((7.975, 0, 0), -X),
        "IHab/NDS_nadir": ((AIRLOCK_X_M, 0, -2.0), -Z),
        "ERM/NDS_zenith": ((ERM_X_M, 0, -2.57), Z),
        "Airlock/NDS_zenith": ((AIRLOCK_X_M, 0, -2.6), Z),
    }
    free = {
        "HALO/NDS_zenith": ((ERM_X_M, 0, 1.9), Z, X, 125),
        "IHab/NDS_forward": ((14.3, 0, 0), X, Z, 172),
        "IHab/NDS_zenith": ((AIRLOCK_X_M, 0, 1.9), Z, -X, 115),
        "IHab/NDS_left": ((AIRLOCK_X_M, 1.9, 0), Y, -X, 130),
        "IHab/NDS_right": ((AIRLOCK_X_M, -1.9, 0), -Y, -X, 130),
        "ERM/NDS_nadir": ((ERM_X_M, 0, -8.15), -Z, -X, 165),
        "Airlock/NDS_nadir": ((AIRLOCK_X_M, 0, -8.45), -Z, -X, 174),
    }
    port = fit.docking_port()
    return {name: place(port, *pose) for name, pose in mated.items()} | {
        name: place(port + fit.shutter(open_deg), origin_m, axis, side)
        for name, (origin_m, axis, side, open_deg) in free.items()
    }


def assemble() -> dict[str, Pieces]:
    """Return the pieces of each assembly, by its path in the station's hierarchy."""
    rng = np.random.default_rng(SEED)
    big_arm_m = [(3.77, 1.5, -0.31), (3.77, 2.6, -0.31), (3.9, 2.9, 0.4), (5.9, 3.6, 4.45)]
    big_arm_m += [(9.3, 0.8, 4.48), (9.6, 0.3, 4.1), (9.6, 0.2, 3.2)]
    little_arm_m = [(13.7, -1.1, 1.1), (13.98, -1.6, 1.6), (13.2, -2.5, 2.7), (14.2, -1.6, 3.6)]
    little_arm_m += [(14.6, -1.0, 3.3)]
    return {
        "PPE/Bus": _ppe(rng),
        "PPE/Wings": _pair(fit.solar_wing(), (-2.725, 0, 0), X),
        "HALO/Hull": _halo(rng),
        "IHab/Hull": _ihab(rng),
        "IHab/Radiators": _radiators((13.8, 0, 0), 10.95, 1.9, 0.07),
        "ERM/Hull": _erm(rng),
        "Airlock/Hull": _airlock(rng),
        "Airlock/Radiators": _radiators((11.97, 0, -7.935), 10.27, 1.9, 0.045),
        "BigArm": fit.robot_arm(big_arm_m, 0.19),
        "LittleArm": fit.robot_arm(little_arm_m, 0.12),
        **_ports(),
    }
