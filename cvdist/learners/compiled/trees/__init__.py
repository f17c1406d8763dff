"""The twins of scikit-learn's trees, forests and boosting."""
