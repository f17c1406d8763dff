"""Ridge regression over the paper's splits, with replications in the SIMD lanes."""
