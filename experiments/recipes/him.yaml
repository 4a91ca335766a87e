extends: esim
listed: {family: alignment and syntax, reads: "words, binary trees", parameters: 7.8 M / 1.1 M}
small:
  model.hidden: 100
  trainer.max_epochs: 4
