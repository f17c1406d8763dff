"""What each plot shows, as plain data: a file for each family of plots."""
