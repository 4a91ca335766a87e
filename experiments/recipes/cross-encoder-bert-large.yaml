description: "The control of isg-bert-large: BERT-large with no graph."
extends: cross-encoder
published_as: cross-encoder
listed: {parameters: null}
all:
  model.encoder: google-bert/bert-large-uncased
  optimizer.encoder_lr: 1.0e-5
