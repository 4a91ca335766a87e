description: The mean of esim's and esim-tree's probabilities, trained together.
extends: esim
all:
  model.use_tree: true
