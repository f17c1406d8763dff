"""Mergeable sums, statistics with their errors, optima and closed forms. No input or output."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["exact"])[0]  # for cvdist.exact
