"""This package presents the word alignment behind a prediction as data, as a figure or as an HTML page."""
