paper:
  data.batch_size: 64
  optimizer.name: sgd
  optimizer.lr: 0.1
  optimizer.schedule: plateau
  trainer.gradient_clip_val: 5.0
  trainer.max_epochs: 20
small:
  model.hidden: 256
  trainer.gradient_clip_val: 5.0
  trainer.max_epochs: 6
