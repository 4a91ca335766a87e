# The authors give no settings for sentence pairs.
extends: cross-encoder
listed: {family: transformer and syntax, reads: "words, trees", parameters: 123.3 M / 24.4 M}
