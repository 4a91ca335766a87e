"""The seeded grammar behind the synthetic probe set."""
