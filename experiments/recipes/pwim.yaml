description: "PWIM (He and Lin, 2016): mPWIM's base, with one BiLSTM layer, no residuals and no TreeLSTM."
extends: mpwim-seq
all:
  model.lstm_layers: 1
  model.residual: false
