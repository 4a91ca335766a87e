"""One file per matcher, found by its name. `layers` and `encoders` hold what they share."""
