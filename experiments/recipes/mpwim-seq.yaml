description: mPWIM without its TreeLSTM.
extends: mpwim
listed: {family: word interaction, reads: "words", parameters: 7.9 M / 7.9 M}
all:
  model.use_tree: false
