listed: {family: alignment, reads: "words, characters, tags", parameters: 1.5 M / 0.4 M}
all:
  trainer.gradient_clip_val: 5.0
paper:  # the authors' released command for SNLI
  data.batch_size: 128
  optimizer.schedule: exponential
  optimizer.decay: 0.96
  optimizer.decay_steps: 1280
  trainer.max_epochs: 30
  trainer.patience: null
small:
  model.hidden: 100
  model.character_hidden: 16
  model.classifier: 100
  model.dropout: 0.1
  optimizer.lr: 2.0e-3
  trainer.max_epochs: 5
