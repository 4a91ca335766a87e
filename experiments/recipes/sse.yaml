all:
  trainer.gradient_clip_val: 5.0
paper:
  optimizer.lr: 2.0e-4
  optimizer.schedule: plateau
small:
  model.hidden: 64
  model.classifier: 400
  trainer.max_epochs: 6
