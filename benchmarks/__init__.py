"""This package measures the speed and memory figures in docs/performance.md. Run it with `make bench`."""
