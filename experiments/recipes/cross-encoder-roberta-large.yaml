description: "The control of isg-roberta-large: RoBERTa-large with no graph."
extends: cross-encoder
published_as: cross-encoder
listed: {parameters: null}
all:
  model.encoder: FacebookAI/roberta-large
  optimizer.encoder_lr: 1.0e-5
