"""The alignment behind a prediction, as data, a figure or a page."""
