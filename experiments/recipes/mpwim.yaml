listed: {family: word interaction, reads: "words, trees", parameters: 8.6 M / 8.6 M}
# The authors sum the loss over a batch of 16 and we average it, so their gradient clip of 50 and their
# weight decay of 1e-5 are divided by 16.
all:
  data.batch_size: 16
  optimizer.name: rmsprop
  optimizer.lr: 5.0e-4
  optimizer.weight_decay: 6.25e-7
  optimizer.encoder_dropout: false  # for a transformer in place of the static vectors
  trainer.gradient_clip_val: 3.125
paper:
  optimizer.schedule: plateau
  trainer.max_epochs: 15
  trainer.patience: 5
small:
  trainer.max_epochs: 8

# Set by the time that a run takes on two cores. Dev chose for sts2014, trecqa, twitter and wikiqa: see docs/results.md.
on_data:
  paws: {small: {trainer.max_epochs: 2}}
  pit2015: {small: {trainer.max_epochs: 4}}
  quora: {small: {trainer.max_epochs: 3}}
  scitail: {small: {trainer.max_epochs: 4}}
  snli: {small: {trainer.max_epochs: 3}}
  sts2014: {small: {trainer.max_epochs: 6}}
  trecqa:
    small:
      trainer.max_epochs: 4
      data.ranking_negatives: 1
      # Castor's settings for PWIM, as in pwim.yaml. Those for wikiqa scored lower on dev.
      data.batch_size: 8
      optimizer.weight_decay: 6.25e-5
      optimizer.momentum: 0.1
      trainer.gradient_clip_val: null
  twitter: {small: {trainer.max_epochs: 2, optimizer.lr: 2.5e-4}}
  wikiqa: {small: {trainer.max_epochs: 6, data.ranking_negatives: 3}}

# As in cross-encoder.yaml, so that mPWIM and ISG train the same parts of a transformer for equally long.
over_transformer:
  small:
    optimizer.encoder_lr: 1.0e-4
    optimizer.freeze_word_pieces: true
    trainer.max_epochs: 3
  on_data:
    pit2015: {small: {trainer.max_epochs: 2}}
    quora: {small: {trainer.max_epochs: 1}}
    scitail: {small: {trainer.max_epochs: 2}}
    sick: {small: {trainer.max_epochs: 4}}
    snli: {small: {trainer.max_epochs: 1}}
    trecqa: {small: {trainer.max_epochs: 1}}
    twitter: {small: {trainer.max_epochs: 1}}
    wikiqa: {small: {trainer.max_epochs: 2}}
