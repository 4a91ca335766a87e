description: "ISG over RoBERTa-base."
extends: isg
published_as: isg
listed: {parameters: null}
all:
  model.encoder: FacebookAI/roberta-base
  optimizer.encoder_lr: 2.0e-5
