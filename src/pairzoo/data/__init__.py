"""Turn pairs of texts into batches of tensors."""
