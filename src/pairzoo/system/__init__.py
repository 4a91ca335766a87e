"""Utilities for the machine that pairzoo runs on: its folders, its processor and its GPUs."""
