"""Choosing the points of interest, and which of them can be lit."""
