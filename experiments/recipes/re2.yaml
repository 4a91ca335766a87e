listed: {family: alignment, reads: "words", parameters: 1.8 M / 1.0 M}
all:
  trainer.gradient_clip_val: 5.0
paper:  # the sizes are the authors' defaults, which they override on each of their four data sets
  data.batch_size: 128
  trainer.max_epochs: 30
  trainer.patience: 5
small:
  model.hidden: 100
  model.dropout: 0.05
  trainer.max_epochs: 4

# The authors count in pairs: 256,000 pairs are 500 steps.
on_data:
  quora:
    paper:
      model.hidden: 200
      model.prediction: symmetric
      data.batch_size: 512
      optimizer.lr: 1.2e-3
      optimizer.schedule: exponential
      optimizer.decay: 0.95
      optimizer.decay_steps: 500
      optimizer.min_lr: 6.0e-5
  scitail:
    paper:
      model.hidden: 200
      model.convolutions: 3
      model.project: false
      optimizer.schedule: constant
      trainer.max_epochs: 80
      trainer.patience: null
  snli:
    paper:
      model.blocks: 3
      data.batch_size: 512
      optimizer.lr: 2.0e-3
      optimizer.schedule: exponential
      optimizer.warmup_steps: 4000
      optimizer.decay: 0.94
      optimizer.decay_steps: 500
      optimizer.min_lr: 1.0e-4
  wikiqa:
    paper:
      model.hidden: 200
      model.convolutions: 3
      model.prediction: simple
      optimizer.schedule: constant
