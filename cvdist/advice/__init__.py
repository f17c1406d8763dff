"""A user's table → a study → a recommendation."""
