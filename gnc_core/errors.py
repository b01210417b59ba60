"""The failures that callers tell apart."""


class InputError(ValueError):
    """Something the user gave is wrong. The message names the cause and the fix; exit status 2."""


class SolveError(RuntimeError):
    """An optimiser found no answer that is safe to fly."""
