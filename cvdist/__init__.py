"""Monte Carlo studies of cross-validation."""
