"""The search for damage: frames against the flight model, judged by a network."""
