"""The metallic-roughness reflectance, in Dr.Jit arrays. It equals Mitsuba's `principled`."""

from dataclasses import dataclass
from typing import Any

import drjit as dr
import mitsuba as mi


@dataclass
class Brdf:
    """Burley's diffuse term plus GGX microfacets (Burley, 2012), with a refractive index of 1.5.

    Directions are unit vectors that point away from the surface, with its normal along z.
    """

    color: Any
    roughness: Any
    metallic: Any
    to_eye: Any

    def reflect(self, to_light: Any) -> tuple[Any, Any]:
        """Return the BRDF times the light's cosine, and the density that `sample` gives it."""
        half = dr.normalize(self.to_eye + to_light)
        cos_half = dr.dot(half, to_light)
        alpha2 = dr.square(dr.square(self.roughness))
        facets = alpha2 / (dr.pi * dr.square(dr.squared_norm(half.xy) + alpha2 * half.z * half.z))

        def unmasked(cos: Any) -> Any:
            return 2 * cos / (cos + dr.sqrt(dr.lerp(cos * cos, 1, alpha2)))

        gloss_density = facets * unmasked(self.to_eye.z) / (4 * self.to_eye.z)
        gloss = self._fresnel(cos_half) * gloss_density * unmasked(to_light.z)

        eye, light = _schlick(self.to_eye.z), _schlick(to_light.z)
        retro = 2 * self.roughness * cos_half * cos_half
        diffuse = (1 - eye / 2) * (1 - light / 2) + retro * (
            eye + light + eye * light * (retro - 1)
        )
        diffuse_density = to_light.z * dr.inv_pi
        value = gloss + self.color * ((1 - self.metallic) * diffuse * diffuse_density)
        return value, dr.lerp(diffuse_density, gloss_density, self._gloss_share())

    def sample(self, u: Any, v: Any) -> Any:
        """Return a direction for two uniform numbers. It may be below the surface."""
        share = self._gloss_share()
        glossy = u < share
        u = dr.select(glossy, u / share, (u - share) / (1 - share))
        sin, cos = dr.sincos(dr.two_pi * v)
        # Visible normals from a spherical cap (Dupuy and Benyoub, 2023).
        stretch = mi.Vector3f(dr.square(self.roughness), dr.square(self.roughness), 1)
        eye = dr.normalize(self.to_eye * stretch)
        z = dr.select(glossy, 1 - u * (1 + eye.z), dr.safe_sqrt(1 - u))
        radius = dr.safe_sqrt(1 - z * z)
        point = mi.Vector3f(radius * cos, radius * sin, z)
        half = dr.normalize((point + eye) * stretch)
        return dr.select(glossy, 2 * dr.dot(half, self.to_eye) * half - self.to_eye, point)

    def _fresnel(self, cos: Any) -> Any:
        inside = dr.sqrt(1.25 + cos * cos)  # The index times the cosine of the refracted ray.
        across = (cos - inside) / (cos + inside)
        along = (2.25 * cos - inside) / (2.25 * cos + inside)
        metal = dr.lerp(self.color, 1, _schlick(cos))
        return dr.lerp((across * across + along * along) / 2, metal, self.metallic)

    def _gloss_share(self) -> Any:
        gloss = dr.mean(self._fresnel(self.to_eye.z)) + 1e-4
        return gloss / (gloss + (1 - self.metallic) * dr.mean(self.color) + 1e-6)


def _schlick(cos: Any) -> Any:
    return dr.square(dr.square(1 - cos)) * (1 - cos)
