"""This package measures the speed and memory figures in docs/results.md. Run it with `make bench`."""
