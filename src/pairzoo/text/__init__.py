"""Turns texts into what a matcher reads: parses, word pieces and word vectors. Nothing here needs torch."""
