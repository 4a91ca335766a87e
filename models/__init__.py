"""This package holds the matchers, one in each file. `--model` finds a matcher by the name of its file.

The subpackages `layers` and `encoders` hold the parts that several matchers share.
"""
