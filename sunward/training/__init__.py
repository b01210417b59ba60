"""Rendering training sets, and training networks on them."""
