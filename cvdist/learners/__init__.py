"""Learners: from training rows to predictions. A learner knows no source, scheme or metric."""
