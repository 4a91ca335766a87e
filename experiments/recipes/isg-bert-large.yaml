description: "ISG over BERT-large."
extends: isg
published_as: isg
listed: {parameters: null}
all:
  model.encoder: google-bert/bert-large-uncased
  optimizer.encoder_lr: 1.0e-5
