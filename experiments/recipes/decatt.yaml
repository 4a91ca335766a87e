all:
  trainer.gradient_clip_val: 5.0
paper:
  data.batch_size: 4
  optimizer.name: adagrad
  optimizer.lr: 0.05
  optimizer.schedule: constant
  trainer.max_epochs: 100
  trainer.patience: 10
small:
  model.dropout: 0.1
  trainer.max_epochs: 10
