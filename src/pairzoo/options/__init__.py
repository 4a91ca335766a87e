"""Turns names, recipes and a command line into the options of a run. Importing this package does not load torch."""
