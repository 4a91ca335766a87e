"""This package loads a trained run, predicts with it, and evaluates it on labelled data."""
