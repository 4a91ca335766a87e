description: "ISG over RoBERTa-large."
extends: isg
published_as: isg
listed: {parameters: null}
all:
  model.encoder: FacebookAI/roberta-large
  optimizer.encoder_lr: 1.0e-5
