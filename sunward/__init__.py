"""Illumination-aware spacecraft inspection."""
