"""A simulated population that resembles a table."""
