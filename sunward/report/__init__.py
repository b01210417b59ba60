"""Pages that open offline: the report of a run, a comparison of runs, and a mission's preview."""
