"""The test that every matcher passes, for those who write their own."""

from .checks import check_matcher

__all__ = ["check_matcher"]
