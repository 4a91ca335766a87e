description: ESIM with TreeLSTMs over dependency trees in place of its BiLSTMs.
extends: esim
listed: {family: alignment and syntax, reads: "words, trees", parameters: 2.3 M / 0.5 M}
all:
  model.use_sequence: false
  model.use_tree: true
