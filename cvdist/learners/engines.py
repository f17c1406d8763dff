"""The names of what can fit an estimator."""

COMPILED = "compiled"
SCIKIT_LEARN = "scikit-learn"
