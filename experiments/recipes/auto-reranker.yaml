description: "A cross-encoder that was trained to rank passages, for English."
extends: auto-nli
listed: {parameters: 22.7 M / 22.7 M}
start: >-
  an English cross-encoder that was trained on MS MARCO. Its licence is Apache-2.0, but that data is for non-commercial
  research only.
all:
  model.encoder: cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a
  optimizer.encoder_lr: 2.0e-5
  optimizer.lr: 2.0e-5
  data.ranking_negatives: 3
