"""The paper's third system, and its network."""
