"""Trying a model before any work starts: the `trial`, and the `facts` that it asks for."""
