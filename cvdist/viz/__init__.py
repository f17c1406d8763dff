"""Plots, the explorer and the report. No formulas."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["plots"])[0]  # for cvdist.plots
