"""From a scheme and a ratio to the rows of each design set and test set."""
