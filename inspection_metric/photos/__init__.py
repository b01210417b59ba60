"""Searching pictures whose pose is rough, and whose light, response and finish are unknown."""
