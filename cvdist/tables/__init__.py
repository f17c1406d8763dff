"""The one reader of users' tables: a file → cells of text → typed columns → arrays, with notes."""
