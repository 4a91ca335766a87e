"""Runs Weights & Biases sweep files on this machine."""
