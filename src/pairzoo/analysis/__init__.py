"""Compares runs and studies their errors, from the predictions that they stored."""
