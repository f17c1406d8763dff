"""Sources: where the samples come from. A source knows no learner and no metric."""
