all:
  trainer.gradient_clip_val: 10.0
paper:
  optimizer.lr: 4.0e-4
  optimizer.schedule: constant
  trainer.max_epochs: 20
  trainer.patience: 5
small:
  model.hidden: 128
  model.dropout: 0.1
  optimizer.lr: 2.0e-3
  trainer.max_epochs: 5
