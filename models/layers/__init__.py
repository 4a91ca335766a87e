"""Layers that matchers share. In each, a pair's result is independent of its batch."""
