"""Scoring replications: the plain loop, or a fast path held to it."""
