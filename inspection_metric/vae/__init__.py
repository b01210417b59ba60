"""The paper's learned metric."""
