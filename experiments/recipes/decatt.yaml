listed: {family: alignment, reads: "words", parameters: 0.4 M / 0.4 M}
paper:  # as in the two public replications
  optimizer.name: adagrad
  optimizer.lr: 0.05
  optimizer.schedule: constant
  trainer.max_epochs: 100
  trainer.patience: 10
small:
  model.dropout: 0.1
  trainer.gradient_clip_val: 5.0
  trainer.max_epochs: 10

# From weights this small, the first gradients are tiny, so they suit only the large data sets.
on_data:
  quora: {paper: {model.weight_spread: 0.01}}
  scitail: {small: {model.xavier_attention: true}}  # chosen on dev
  snli: {paper: {model.weight_spread: 0.01}}
