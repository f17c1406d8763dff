"""Trees, forests and boosting that draw and round as scikit-learn's do, and so are the same trees."""
