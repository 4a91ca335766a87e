"""This package holds the layers that matchers share. A pair's result never depends on the rest of its batch."""
