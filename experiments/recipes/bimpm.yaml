listed: {family: alignment, reads: "words, characters", parameters: 0.7 M / 0.3 M}
paper:  # the authors' code of 2017
  data.batch_size: 60
  optimizer.schedule: constant
  trainer.max_epochs: 10
  trainer.patience: null
small:
  model.hidden: 64
  model.character_hidden: 20
  model.perspectives: 10
  optimizer.lr: 2.0e-3
  trainer.max_epochs: 4
