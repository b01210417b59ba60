"""Orbit and POI selection, transfer and slew planning."""
