"""Plots, the explorer and the report. No formulas."""
