"""The machine: its folders, its processor and its GPUs."""
