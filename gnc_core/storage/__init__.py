"""Keeping results on disk: caches, compiled kernels, and files that are never half written."""
