"""From pairs of text to batches of tensors."""
