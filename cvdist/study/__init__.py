"""Study files: their schema, their loading, and the cells that they ask for."""
