description: "A bi-encoder that was trained on paraphrases, for other languages."
extends: bi-encoder
listed: {family: trained start, parameters: 117.5 M / 117.5 M}
start: >-
  a multilingual bi-encoder that was trained on translations to copy an English model, which had read SNLI, Quora and
  other paraphrases. Its licence is Apache-2.0.
all:
  model.encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42
  data.batch_size: 16
  optimizer.encoder_lr: 5.0e-5
  optimizer.freeze_word_pieces: true
  optimizer.encoder_dropout: false
  trainer.max_epochs: auto
  trainer.patience: null
