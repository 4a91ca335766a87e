"""Using a trained run: loading, predicting and evaluating."""
