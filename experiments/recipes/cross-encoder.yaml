listed: {family: transformer, reads: "words", parameters: 109.1 M / 22.7 M}
# ISG extends this recipe, so that the two differ in the graph alone.
all:
  data.batch_size: 32
  optimizer.weight_decay: 0.01
  trainer.gradient_clip_val: 1.0
paper:
  model.encoder: google-bert/bert-base-uncased
  data.max_words: 70
  optimizer.encoder_lr: 3.0e-5
  trainer.max_epochs: 5
small:
  model.encoder: sentence-transformers/all-MiniLM-L6-v2
  optimizer.encoder_lr: 1.0e-4
  optimizer.freeze_word_pieces: true
  optimizer.encoder_dropout: false
  trainer.max_epochs: 3

on_data:
  probe:
    small:
      data.batch_size: 16
      trainer.max_epochs: 1
  sick:
    small:
      trainer.max_epochs: 4
  # Set by the time that a run takes on two cores, not tuned.
  pit2015: {small: {trainer.max_epochs: 2}}
  quora: {small: {trainer.max_epochs: 1}}
  scitail: {small: {trainer.max_epochs: 2}}
  snli: {small: {trainer.max_epochs: 1}}
  trecqa: {small: {trainer.max_epochs: 1, data.ranking_negatives: 1}}
  twitter: {small: {trainer.max_epochs: 1}}
  wikiqa: {small: {trainer.max_epochs: 2, data.ranking_negatives: 3}}

# As in mpwim.yaml, so that ISG and mPWIM train for equally long over static vectors.
over_static:
  small:
    trainer.max_epochs: 8
  on_data:
    paws: {small: {trainer.max_epochs: 2}}
    pit2015: {small: {trainer.max_epochs: 4}}
    quora: {small: {trainer.max_epochs: 3}}
    scitail: {small: {trainer.max_epochs: 4}}
    snli: {small: {trainer.max_epochs: 3}}
    sts2014: {small: {trainer.max_epochs: 6}}
    trecqa: {small: {trainer.max_epochs: 4}}
    twitter: {small: {trainer.max_epochs: 2}}
    wikiqa: {small: {trainer.max_epochs: 6}}
