listed: {family: sentence encoder, reads: "each text alone", parameters: 140.2 M / 3.7 M}
paper:
  optimizer.lr: 2.0e-4
  optimizer.schedule: exponential
  optimizer.decay: 0.5
  trainer.max_epochs: 6
  trainer.patience: null
small:
  model.hidden: 64
  model.classifier: 400
  trainer.gradient_clip_val: 5.0
  trainer.max_epochs: 6
