extends: esim
listed: {family: alignment and syntax, reads: "words, binary trees", parameters: 7.8 M / 1.1 M}
small:
  model.hidden: 100
  trainer.max_epochs: 4

on_data:
  paws: {small: {optimizer.lr: 2.0e-3}}  # it learns without ESIM's lower rate
