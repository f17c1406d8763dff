"""An entry of `metrics`: a metric's name, or a table with its options."""

METRIC = "metric"  # the dimension, and the key of an entry's name
