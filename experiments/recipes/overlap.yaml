listed: {family: word counts, reads: "words", parameters: 21 / 21}
all:
  data.batch_size: 128
  optimizer.lr: 0.05
  trainer.max_epochs: 3
