"""This package compares runs, and produces tables, confidence intervals and significance tests.

An "arm" in this package is a `RunGroup`, which is a set of runs that differ only in their seed.
"""
