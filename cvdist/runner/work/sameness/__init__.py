"""Whether stored values belong to a study: one fingerprint and one verdict, for every use of a store."""
