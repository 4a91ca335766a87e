"""This package has one module for each data set. `--data NAME` selects a module by its file name."""
