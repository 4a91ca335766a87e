"""From names, recipes and a command line to the options of a run. Importing this package loads no torch."""
