"""Mergeable sums, statistics with their errors, optima and closed forms. No input or output."""
