listed: {family: transformer, reads: "each text alone", parameters: 108.9 M / 22.6 M}
all:
  data.parser: none
  optimizer.weight_decay: 0.01
  trainer.gradient_clip_val: 1.0
paper:
  model.encoder: google-bert/bert-base-uncased
  data.batch_size: 16
  optimizer.encoder_lr: 2.0e-5
  trainer.max_epochs: 4
small:
  optimizer.encoder_lr: 1.0e-4
  optimizer.freeze_word_pieces: true
  optimizer.encoder_dropout: false
  trainer.max_epochs: 2

# Set by the time that a run takes on two cores, not tuned.
on_data:
  paws: {small: {trainer.max_epochs: 1}}
  sts2014: {small: {trainer.max_epochs: 1}}
  wikiqa: {small: {trainer.max_epochs: 1, data.ranking_negatives: 3}}
