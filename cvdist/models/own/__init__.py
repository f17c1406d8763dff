"""A user's class as a source, learners, a loss and a truth."""
