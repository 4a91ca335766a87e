"""This package holds the grammar from which the synthetic probe set is generated."""
