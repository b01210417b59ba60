"""A mission's settings: reading them, checking them and filling in their defaults."""
