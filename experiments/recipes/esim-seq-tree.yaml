description: The mean of esim's and esim-tree's probabilities, trained together.
extends: esim
listed: {family: alignment and syntax, reads: "words, trees", parameters: 6.7 M / 1.5 M}
all:
  model.use_tree: true
