"""Fits to any rows of a batch's data, one fit in each SIMD lane. No lane depends on another."""
