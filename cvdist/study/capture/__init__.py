"""A notebook's classes, functions and data, written down as source text for workers and stores."""
