"""Truths: a fit's metric in the population, and the sampling error of that."""
