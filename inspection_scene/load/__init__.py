"""From a model's file to a target in metres, centred and sorted into classes."""
