"""A view of a summary, and the plots and words that follow from it, for the explorer and the report."""
