"""Spacecraft that are authored in code."""
