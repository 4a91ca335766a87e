description: "The dependency TreeLSTM (Tai et al., 2015) alone: mPWIM's second branch."
extends: mpwim
listed: {family: sentence encoder, reads: "each tree alone", parameters: 0.7 M / 0.7 M}
all:
  model.use_sequence: false
small:
  optimizer.lr: 2.0e-3
