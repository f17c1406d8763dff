"""Metrics: how good a set of predictions is. A metric knows no learner and no scheme."""
