description: "A cross-encoder that was trained on entailment, for English."
extends: hub-classifier
listed: {family: trained start, reads: "words", parameters: 70.8 M / 70.8 M}
start: "an English cross-encoder that was trained on SNLI and MultiNLI. Its licence is Apache-2.0."
# The starts and settings of the four `auto` recipes were chosen on the validation splits of SICK, PIT-2015, PAWS, Quora,
# WikiQA and TrecQA, with 100, 500 and 2,000 training pairs.
all:
  model.encoder: cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24
  data.batch_size: 16
  optimizer.encoder_lr: 5.0e-5
  optimizer.freeze_word_pieces: true
  optimizer.encoder_dropout: false
  trainer.max_epochs: auto
  trainer.patience: null
