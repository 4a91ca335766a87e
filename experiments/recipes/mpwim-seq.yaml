description: mPWIM without its TreeLSTM.
extends: mpwim
all:
  model.use_tree: false
