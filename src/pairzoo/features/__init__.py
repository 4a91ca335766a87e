"""Turn parsed pairs into NumPy arrays. Runs and exports share this code, so it does not import torch."""
