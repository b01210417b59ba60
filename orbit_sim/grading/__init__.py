"""How a flight went, judged after the fact against the truth."""
