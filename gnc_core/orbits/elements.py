"""The target's orbit as a user states it, and the inertial state that it starts from."""

import re
import unicodedata
from datetime import datetime, timedelta, timezone

import erfa
import numpy as np
from pydantic import Field, field_validator, model_validator
from scipy.spatial.transform import Rotation
from sgp4.api import SGP4_ERRORS, Satrec
from sgp4.io import compute_checksum

from gnc_core.errors import InputError
from gnc_core.orbits import earth
from gnc_core.orbits.sun import julian_date, sun_eci_m
from gnc_core.rotations import unit
from gnc_core.settings import Settings

MAX_ECCENTRICITY = 0.2
MIN_ALTITUDE_M, MAX_ALTITUDE_M = 200e3, 100e6
DEFAULT_EPOCH = datetime(2027, 3, 20, 12, tzinfo=timezone.utc)
_J2000 = datetime(2000, 1, 1, 12, tzinfo=timezone.utc)
_TLE_COLUMNS = re.compile(
    r"1 .{6} .{8} [ \d]{5}\.\d{8} [-+ 0]\.\d{8}( [-+ ][ \d]{5}[-+ ]\d){2} . [ \d]{4}"
    r"|2 .{5}( [ \d]{3}\.\d{4}){2} [ \d]{7}( [ \d]{3}\.\d{4}){2} [ \d]{2}\.\d{8}[ \d]{5}"
)
"""A line without its checksum, where only the columns can show that a character was lost."""


class Elements(Settings):
    """Osculating Keplerian elements at the epoch, in the GCRF."""

    semi_major_axis_m: float = Field(
        ge=earth.RADIUS_M + MIN_ALTITUDE_M, le=earth.RADIUS_M + MAX_ALTITUDE_M
    )
    """Semi-major axis."""
    eccentricity: float = Field(0.0, ge=0, le=MAX_ECCENTRICITY)
    """Eccentricity."""
    inclination_deg: float = Field(0.0, ge=0, le=180)
    """Inclination."""
    raan_deg: float = Field(0.0, ge=-360, le=360)
    """Right ascension of the ascending node."""
    argument_of_perigee_deg: float = Field(0.0, ge=-360, le=360)
    """Argument of perigee."""
    true_anomaly_deg: float | None = Field(None, ge=-360, le=360)
    """True anomaly. Default: drawn from the seed."""


class OrbitSettings(Settings):
    """The target's orbit: an altitude and a beta angle, or elements, or a TLE."""

    altitude_m: float | None = Field(None, ge=MIN_ALTITUDE_M, le=MAX_ALTITUDE_M)
    """Altitude of a circular orbit. Default: 400e3."""
    beta_deg: float | None = Field(None, ge=-90, le=90)
    """The Sun's angle above the plane of that circular orbit. Default: 20."""
    phase_deg: float | None = Field(None, ge=-360, le=360)
    """Where on that circular orbit the mission starts: 0 is noon and 180 is midnight. Default:
    drawn from the seed."""
    elements: Elements | None = None
    """Keplerian elements, in place of an altitude."""
    tle: str | None = None
    """A two-line element set, in place of an altitude. A name line above it is ignored."""
    epoch: datetime | None = None
    """When the mission starts, in UTC unless it names a zone. Default: the TLE's epoch, or
    2027-03-20 12:00."""

    @field_validator("epoch")
    @classmethod
    def _in_utc(cls, epoch: datetime | None) -> datetime | None:
        if epoch is None:
            return None
        if not 1971 <= epoch.year <= 2099:
            raise ValueError("give a date from 1971 to 2099, such as 2027-03-20T12:00:00Z")
        return epoch.replace(tzinfo=epoch.tzinfo or timezone.utc)

    @field_validator("tle", mode="before")
    @classmethod
    def _join_lines(cls, tle: object) -> object:
        return "\n".join(map(str, tle)) if isinstance(tle, list) else tle

    @model_validator(mode="after")
    def _one_form(self) -> "OrbitSettings":
        circular = (self.altitude_m, self.beta_deg, self.phase_deg) != (None, None, None)
        if circular + (self.elements is not None) + (self.tle is not None) > 1:
            raise ValueError("give only one of: altitude_m with beta_deg, elements, or tle")
        return self

    def resolved(self, anomaly_deg: float) -> "OrbitSettings":
        """Return these settings with defaults filled in; anomaly_deg is the start if none is."""
        if self.tle is not None:
            return self.with_defaults(epoch=_tle_epoch(_read_tle(self.tle)))
        orbit = self.with_defaults(epoch=DEFAULT_EPOCH)
        if self.elements is None:
            return orbit.with_defaults(altitude_m=400e3, beta_deg=20.0, phase_deg=anomaly_deg)
        elements = self.elements.with_defaults(true_anomaly_deg=anomaly_deg)
        return orbit.model_copy(update={"elements": elements})


def initial_state_eci(orbit: OrbitSettings) -> np.ndarray:
    """Return position and velocity at the epoch of resolved settings, shape (6,)."""
    assert orbit.epoch is not None
    if orbit.tle is not None:
        state = _from_tle(_read_tle(orbit.tle), orbit.epoch)
    elif orbit.elements is not None:
        state = _from_elements(orbit.elements)
    else:
        state = _from_beta(orbit, unit(sun_eci_m(orbit.epoch, 0.0)))
    semi_major_axis_m, eccentricity = size_and_shape(state)
    perigee_m = semi_major_axis_m * (1 - eccentricity) - earth.RADIUS_M
    if eccentricity > MAX_ECCENTRICITY + 1e-9:
        raise InputError(
            f"The orbit's eccentricity is {eccentricity:.3f}. Sunward plans for at most "
            f"{MAX_ECCENTRICITY}; give a rounder orbit."
        )
    if not MIN_ALTITUDE_M - 1 <= perigee_m <= MAX_ALTITUDE_M + 1:
        raise InputError(
            f"The orbit's perigee is at an altitude of {perigee_m / 1e3:.0f} km. Change 'orbit' "
            f"to put it from {MIN_ALTITUDE_M / 1e3:.0f} to {MAX_ALTITUDE_M / 1e3:.0f} km."
        )
    return state


def size_and_shape(state_eci: np.ndarray) -> tuple[float, float]:
    """Return the osculating semi-major axis in metres, and the eccentricity."""
    r, v = state_eci[:3], state_eci[3:]
    semi_major_axis_m = 1 / (2 / np.linalg.norm(r) - v @ v / earth.MU_M3PS2)
    eccentricity = np.cross(v, np.cross(r, v)) / earth.MU_M3PS2 - unit(r)
    return float(semi_major_axis_m), float(np.linalg.norm(eccentricity))


def _from_beta(orbit: OrbitSettings, sun: np.ndarray) -> np.ndarray:
    """Of the planes with this beta angle, take the one whose normal is nearest to north."""
    assert orbit.altitude_m and orbit.beta_deg is not None and orbit.phase_deg is not None
    beta, phase = np.radians([orbit.beta_deg, orbit.phase_deg])
    north = unit(np.array([0, 0, 1]) - sun[2] * sun)
    noon, dusk = np.cos(beta) * sun - np.sin(beta) * north, np.cross(north, sun)
    radius_m = earth.RADIUS_M + orbit.altitude_m
    return np.r_[
        radius_m * (np.cos(phase) * noon + np.sin(phase) * dusk),
        np.sqrt(earth.MU_M3PS2 / radius_m) * (np.cos(phase) * dusk - np.sin(phase) * noon),
    ]


def _from_elements(elements: Elements) -> np.ndarray:
    assert elements.true_anomaly_deg is not None
    e, anomaly = elements.eccentricity, np.radians(elements.true_anomaly_deg)
    p_m = elements.semi_major_axis_m * (1 - e**2)
    r_m = p_m / (1 + e * np.cos(anomaly)) * np.array([np.cos(anomaly), np.sin(anomaly), 0])
    v_mps = np.sqrt(earth.MU_M3PS2 / p_m) * np.array([-np.sin(anomaly), e + np.cos(anomaly), 0])
    angles_deg = [elements.raan_deg, elements.inclination_deg, elements.argument_of_perigee_deg]
    return Rotation.from_euler("ZXZ", angles_deg, degrees=True).apply([r_m, v_mps]).ravel()


def _read_tle(text: str) -> Satrec:
    plain = unicodedata.normalize("NFKC", text)  # Web pages keep the columns by no-break spaces.
    lines = [line.strip() for line in plain.splitlines() if line.strip()][-2:]
    whole = all(len(line) == 69 or _TLE_COLUMNS.fullmatch(line) for line in lines)
    if [line[:2] for line in lines] != ["1 ", "2 "] or not whole:
        raise InputError(
            "'orbit.tle' needs two lines that start with 1 and 2, of 69 characters, or 68 without "
            "the checksum. Write 'tle: |' and paste them, indented, on the lines below, keeping "
            "their spaces."
        )
    for line in lines:
        if line[68:] not in ("", str(compute_checksum(line))):
            raise InputError(f"Line {line[0]} of 'orbit.tle' fails its checksum. Paste it again.")
    return Satrec.twoline2rv(*lines)


def _tle_epoch(satellite: Satrec) -> datetime:
    return _J2000 + timedelta(days=satellite.jdsatepoch - erfa.DJ00 + satellite.jdsatepochF)


def _from_tle(satellite: Satrec, epoch: datetime) -> np.ndarray:
    age_s = (epoch - _tle_epoch(satellite)).total_seconds()
    if abs(age_s) > 30 * erfa.DAYSEC:
        raise InputError(
            f"'orbit.epoch' is {abs(age_s) / erfa.DAYSEC:.0f} days from the TLE's own, and a TLE "
            "is good for 30 at most. Use a newer TLE, or leave 'orbit.epoch' out."
        )
    code, r_teme_km, v_teme_kmps = satellite.sgp4_tsince(age_s / 60)
    if code:
        raise InputError(f"'orbit.tle' cannot be propagated: {SGP4_ERRORS[code]}. Use another.")
    date = julian_date(epoch, 0.0)
    R_teme_eci = erfa.rz(erfa.eqeq94(*date), erfa.pnm80(*date))
    return 1e3 * (np.array([r_teme_km, v_teme_kmps]) @ R_teme_eci).ravel()
