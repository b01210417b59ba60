"""An example of an inspection node for Sunward."""
