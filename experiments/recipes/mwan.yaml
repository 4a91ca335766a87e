listed: {family: alignment, reads: "words", parameters: 3.7 M / 0.3 M}
paper:  # fastNLP's settings
  data.batch_size: 128
  optimizer.name: adadelta
  optimizer.lr: 1.0
  optimizer.schedule: exponential
  optimizer.decay: 0.5
  optimizer.decay_epochs: 10
  trainer.max_epochs: 50
  trainer.patience: null
small:
  model.hidden: 50
  model.gru_layers: 1
  model.dropout: 0.1
  trainer.gradient_clip_val: 5.0
  optimizer.lr: 2.0e-3
  trainer.max_epochs: 4

on_data:
  sick: {small: {trainer.max_epochs: 12}}
