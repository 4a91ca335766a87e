description: "The dependency TreeLSTM (Tai et al., 2015) alone: mPWIM's second branch."
extends: mpwim
all:
  model.use_sequence: false
small:
  optimizer.lr: 2.0e-3
