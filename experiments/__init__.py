"""Recipes, read through `importlib.resources`."""
