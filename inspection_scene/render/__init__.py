"""From light on a target to the pixels of a frame."""
