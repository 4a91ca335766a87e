description: "PWIM (He and Lin, 2016): mPWIM's base, with one BiLSTM layer, no residuals and no TreeLSTM."
extends: mpwim-seq
listed: {family: word interaction, reads: "words", parameters: 2.2 M / 2.2 M}
all:
  model.lstm_layers: 1
  model.residual: false

# Castor's settings. It sums the loss over a batch, so its weight decay and its clip are divided by the batch size.
on_data:
  sick:
    paper: {data.batch_size: 8, optimizer.weight_decay: 1.25e-6, trainer.gradient_clip_val: 6.25}
  trecqa:
    paper:
      data.batch_size: 8
      optimizer.weight_decay: 6.25e-5
      optimizer.momentum: 0.1
      optimizer.decay_epochs: 3
      trainer.gradient_clip_val: null
      trainer.max_epochs: 5
  wikiqa:
    paper:
      data.batch_size: 64
      optimizer.weight_decay: 3.125e-4
      optimizer.momentum: 0.1
      optimizer.decay_epochs: 3
      trainer.gradient_clip_val: null
      trainer.max_epochs: 10
