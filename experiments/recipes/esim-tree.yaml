description: ESIM with TreeLSTMs over dependency trees in place of its BiLSTMs.
extends: esim
all:
  model.use_sequence: false
  model.use_tree: true
