listed: {family: alignment, reads: "words", parameters: 4.3 M / 1.0 M}
all:
  trainer.gradient_clip_val: 10.0
paper:
  optimizer.lr: 4.0e-4
  optimizer.schedule: plateau
  optimizer.decay: 0.5
  optimizer.decay_epochs: 1
  trainer.max_epochs: 20
  trainer.patience: 8
small:
  model.hidden: 128
  model.dropout: 0.1
  optimizer.lr: 2.0e-3
  trainer.max_epochs: 5

on_data:
  paws: {small: {optimizer.lr: 1.0e-3}}  # at twice this rate it stays at chance
