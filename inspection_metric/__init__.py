"""Inspection metrics, their networks and their fitting."""
