listed: {family: word interaction, reads: "words, characters, tags", parameters: 4.4 M / 0.3 M}
all:
  data.max_words: 48
  trainer.gradient_clip_val: 1.0
paper:  # the authors' settings for SNLI
  data.batch_size: 70
  optimizer.name: adadelta
  optimizer.lr: 0.5
  optimizer.schedule: constant
  trainer.max_epochs: 50
  trainer.patience: 5
small:
  model.hidden: 100
  model.character_hidden: 20
  model.dense_layers: 3
  model.growth: 12
  optimizer.lr: 2.0e-3
  trainer.max_epochs: 4
