"""Perfect navigation, as in the paper."""

from gnc_core.messages import State


class TruthNavigation:
    """Passes on the true state."""

    def step(self, measured: State) -> State:
        """Return the estimate."""
        return measured
