"""Common scikit-learn estimators, recognized and fitted by compiled kernels."""
