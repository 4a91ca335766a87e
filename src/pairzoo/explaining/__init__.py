"""This package presents the alignment or the words behind a prediction as data, as a figure or as an HTML page."""
