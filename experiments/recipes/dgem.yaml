listed: {family: alignment and syntax, reads: "words, phrases from arcs", parameters: 0.1 M / 0.1 M}
all:
  trainer.gradient_clip_val: 5.0
paper:
  optimizer.schedule: exponential
  optimizer.decay: 0.5
  optimizer.decay_epochs: 1
  trainer.max_epochs: 140
  trainer.patience: 20
small:
  model.dropout: 0.1
  optimizer.lr: 2.0e-3
  trainer.max_epochs: 8
