"""The paper's tables and figures, from a campaign."""
