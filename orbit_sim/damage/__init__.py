"""Damage on the true target."""
