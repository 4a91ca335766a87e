all:
  trainer.gradient_clip_val: 5.0
paper:
  data.batch_size: 128
  trainer.max_epochs: 30
  trainer.patience: 5
small:
  model.hidden: 100
  model.dropout: 0.05
  trainer.max_epochs: 4
