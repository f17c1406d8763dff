"""Kernels that fit many training sets at once, and the scikit-learn estimators that they stand in for."""
