"""Estimators that tune themselves by cross-validation, built on the kernels of those that they tune."""
