listed: {family: sentence encoder, reads: "each text alone", parameters: 47.2 M / 2.2 M}
paper:
  model.linear_classifier: true
  data.batch_size: 64
  optimizer.name: sgd
  optimizer.lr: 0.1
  optimizer.schedule: plateau
  optimizer.decay: 0.2
  optimizer.decay_epochs: 1
  trainer.gradient_clip_val: 5.0
  trainer.max_epochs: 20
  trainer.patience: null
small:
  model.hidden: 256
  trainer.gradient_clip_val: 5.0
  trainer.max_epochs: 6
