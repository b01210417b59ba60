"""Frames, orbits, the Sun and rigid bodies, and the types that components share."""
