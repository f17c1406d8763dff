"""The explorer: a page in the browser that follows a store."""
