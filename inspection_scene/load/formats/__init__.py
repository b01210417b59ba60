"""A reader for each kind of model file."""
