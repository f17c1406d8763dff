"""A model is a source with the learners, metrics and truths that a study puts beside it."""
