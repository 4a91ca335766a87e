"""Tables, intervals and significance from a set of runs."""
