listed: {family: alignment and syntax, reads: "words, tags, trees", parameters: 0.2 M / 0.2 M}
# No paper has this matcher, so the two presets are the same.
all:
  optimizer.lr: 2.0e-3
  optimizer.weight_decay: 0.01
  trainer.gradient_clip_val: 1.0
  trainer.max_epochs: 5
  # For a transformer in place of the static vectors, as in the cross-encoder's small preset.
  optimizer.encoder_lr: 1.0e-4
  optimizer.freeze_word_pieces: true
  optimizer.encoder_dropout: false

on_data:
  paws: {all: {model.symmetric: true}}
  sick: {all: {trainer.max_epochs: 10}}
  snli: {all: {trainer.max_epochs: 3}}
