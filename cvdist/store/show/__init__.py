"""`cvdist show`: the study that made a store, as text and as files."""
