extends: cross-encoder
listed: {family: transformer and syntax, reads: "words, tags, arcs", parameters: 109.4 M / 22.9 M}
