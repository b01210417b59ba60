from datetime import datetime, timezone

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from worlds import EARTH_M, ELLIPSE, LEO, MU, ephemeris_of

from gnc_core.errors import InputError
from gnc_core.orbits import sun
from gnc_core.orbits.elements import Elements, OrbitSettings, initial_state_eci
from gnc_core.orbits.ephemeris import EnvironmentSettings
from gnc_core.orbits.target_motion import TargetMotionSettings

# Vanguard 1, the first case in "Revisiting Spacetrack Report #3" (Vallado and others, 2006).
VANGUARD = """1 00005U 58002B   00179.78495062  .00000023  00000-0  28098-4 0  4753
2 00005  34.2682 348.7242 1859667 331.7664  19.3264 10.82419157413667"""


def test_elements_match_a_textbook_case():
    # Vallado, Fundamentals of Astrodynamics, example 2-6, whose orbit is beyond our limits.
    from gnc_core.orbits.elements import _from_elements

    e = 0.83285
    elements = Elements.model_construct(
        semi_major_axis_m=11067790 / (1 - e**2),
        eccentricity=e,
        inclination_deg=87.87,
        raan_deg=227.89,
        argument_of_perigee_deg=53.38,
        true_anomaly_deg=92.335,
    )
    expected = [6525344, 6861535, 6449125, 4902.276, 5533.124, -1975.709]
    assert_allclose(_from_elements(elements), expected, rtol=1e-5)


def test_tle_matches_the_published_state():
    state = initial_state_eci(OrbitSettings(tle="VANGUARD 1\r\n" + VANGUARD).resolved(0))
    # Published in TEME, which half a year after 2000 is within 0.01 degrees of the GCRF.
    assert_allclose(state[:3], [7022465.29, -1400082.97, 39.95], atol=1200)
    assert_allclose(state[3:], [1893.841, 6405.894, 4534.807], atol=1.5)


@pytest.mark.parametrize(
    "pasted",
    [
        "\n".join(line[:68] for line in VANGUARD.split("\n")),
        VANGUARD.replace(" ", "\N{NO-BREAK SPACE}"),
        VANGUARD.replace("  ", " \N{FIGURE SPACE}")[:-1] + "\N{NO-BREAK SPACE}",
    ],
)
def test_a_tle_without_checksums_or_from_a_web_page_is_the_same_orbit(pasted):
    clean, read = (OrbitSettings(tle=tle).resolved(0) for tle in (VANGUARD, pasted))
    assert read.epoch == clean.epoch
    assert_allclose(initial_state_eci(read), initial_state_eci(clean), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("tle", "cause"),
    [
        (VANGUARD.replace("34.2", "35.2"), "fails its checksum"),
        (VANGUARD[:100], "69"),
        (VANGUARD.replace("  34.2", " 34.2"), "keeping their spaces"),
        (VANGUARD.replace("1859667", "859667"), "69"),
    ],
)
def test_a_damaged_tle_is_refused(tle, cause):
    with pytest.raises(InputError, match=cause):
        OrbitSettings(tle=tle).resolved(0)


@pytest.mark.parametrize("beta_deg", [-90, -35, 0, 20, 75])
def test_beta_angle_is_the_suns_elevation_above_the_orbit(beta_deg):
    orbit = OrbitSettings(beta_deg=beta_deg, epoch=datetime(2027, 6, 1)).resolved(123.0)
    state, to_sun = initial_state_eci(orbit), sun.sun_eci_m(orbit.epoch, 0.0)
    normal = np.cross(state[:3], state[3:])
    sine = normal @ to_sun / np.linalg.norm(normal) / np.linalg.norm(to_sun)
    assert sine == pytest.approx(np.sin(np.radians(beta_deg)), abs=1e-9)


def test_sun_is_at_its_june_solstice_place():
    r_m = sun.sun_eci_m(datetime(2000, 6, 21, 1, 48, tzinfo=timezone.utc), 0.0)
    assert_allclose(r_m / 1.495978707e11, 1.0163 * np.array([0, 0.91748, 0.39778]), atol=5e-4)


def test_orbit_follows_keplers_equation():
    ephemeris, a, e = ephemeris_of(ELLIPSE), 8.5e6, 0.2
    start = 2 * np.arctan(np.sqrt((1 - e) / (1 + e)) * np.tan(np.radians(20)))
    anomaly = start + np.linspace(0, 2 * np.pi, 50)
    t_s = (anomaly - e * np.sin(anomaly) - start + e * np.sin(start)) / np.sqrt(MU / a**3)
    range_m = np.linalg.norm(ephemeris.r_eci_m(t_s), axis=1)
    assert_allclose(range_m, a * (1 - e * np.cos(anomaly)), atol=0.05)


def test_j2_turns_a_sun_synchronous_orbit_a_degree_a_day():
    elements = Elements(semi_major_axis_m=EARTH_M + 700e3, inclination_deg=98.19)
    ephemeris = ephemeris_of(OrbitSettings(elements=elements), EnvironmentSettings(), orbits=5.0)
    t_s = np.array([0, 5 * ephemeris.period_s])
    normal = ephemeris.R_eci_hill(t_s).apply([0, 0, 1])
    turn_deg = np.degrees(np.diff(np.arctan2(normal[:, 1], normal[:, 0])))[0]
    assert turn_deg / t_s[1] * 86400 == pytest.approx(360 / 365.2422, rel=0.02)


def test_eclipse_lasts_as_long_as_a_cylinders_shadow():
    ephemeris = ephemeris_of(LEO)
    light = ephemeris.sun_fraction(np.linspace(0, ephemeris.period_s, 20000))
    horizon = np.sqrt(1 - (EARTH_M / (EARTH_M + 400e3)) ** 2)
    expected = np.arccos(horizon / np.cos(np.radians(20))) / np.pi
    assert 1 - light.mean() == pytest.approx(expected, abs=1e-3)
    assert (light.min(), light.max()) == (0, 1)


@pytest.mark.parametrize("altitude_m", [400e3, 35786e3])
def test_penumbra_matches_rays_to_the_suns_disc(altitude_m):
    rng, r_sun = np.random.default_rng(0), np.array([1.496e11, 0, 0])
    disc = rng.uniform(-1, 1, (40000, 2))
    points = r_sun + 6.957e8 * np.c_[np.zeros(len(disc)), disc][np.hypot(*disc.T) < 1]
    radius_m = EARTH_M + altitude_m
    for offset_deg in [-0.3, -0.2, -0.05, 0.1, 0.22, 0.3]:
        angle = np.arcsin(EARTH_M / radius_m) + np.radians(offset_deg)
        r = radius_m * np.array([-np.cos(angle), np.sin(angle), 0])
        rays = (points - r) / np.linalg.norm(points - r, axis=1, keepdims=True)
        clear = np.linalg.norm(np.cross(r, rays), axis=1) > EARTH_M
        assert sun.sun_fraction(r, r_sun) == pytest.approx(clear.mean(), abs=0.01)


def test_a_tumble_conserves_momentum_and_energy():
    ephemeris = ephemeris_of(motion=TargetMotionSettings(mode="tumble"), orbits=0.2)
    t_s = np.random.default_rng(0).uniform(0, ephemeris.period_s, 200)
    omega, inertia = ephemeris.omega_target_radps(t_s), np.array([1.0, 0.7, 1.3])
    momentum = (ephemeris.R_eci_hill(t_s) * ephemeris.R_hill_target(t_s)).apply(inertia * omega)
    assert_allclose(momentum, np.tile(momentum[0], (200, 1)), atol=2e-6)
    assert_allclose(omega**2 @ inertia, omega[0] ** 2 @ inertia, rtol=1e-4)
    assert np.ptp(omega, axis=0).min() > 1e-3


def test_held_attitudes_hold_what_they_name():
    t_s = np.linspace(0, 5000, 9)
    inertial = ephemeris_of(motion=TargetMotionSettings(mode="inertial"))
    R_eci_target = inertial.R_eci_hill(t_s) * inertial.R_hill_target(t_s)
    assert (R_eci_target[0].inv() * R_eci_target).magnitude().max() < 1e-7
    pointing = ephemeris_of(motion=TargetMotionSettings(mode="sun"))
    assert_allclose(pointing.sun_target(t_s), np.tile([1, 0, 0], (9, 1)), atol=1e-7)
    tilt = Rotation.from_euler("xyz", [45, 15, -30], degrees=True)
    assert (tilt.inv() * ephemeris_of().R_hill_target(t_s)).magnitude().max() < 1e-9
