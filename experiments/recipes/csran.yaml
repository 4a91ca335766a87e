extends: cafe
listed: {family: alignment, reads: "words, characters, tags", parameters: 14.5 M / 0.9 M}
small:
  model.hidden: 48
  model.factors: 10
  optimizer.lr: 6.0e-4
  trainer.max_epochs: 4
