"""This package provides `check_matcher`, the test that every matcher passes, so that you can run it on your own."""

from .checks import check_matcher

__all__ = ["check_matcher"]
