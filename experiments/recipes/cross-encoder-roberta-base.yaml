description: "The control of isg-roberta-base: RoBERTa-base with no graph."
extends: cross-encoder
published_as: cross-encoder
listed: {parameters: null}
all:
  model.encoder: FacebookAI/roberta-base
  optimizer.encoder_lr: 2.0e-5
