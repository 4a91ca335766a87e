"""Writes a trained matcher as a folder that predicts without torch, or as one that transformers loads."""
