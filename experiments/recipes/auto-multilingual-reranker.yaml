description: "A cross-encoder that was trained to rank passages, for other languages."
extends: auto-reranker
listed: {parameters: 117.6 M / 117.6 M}
start: >-
  a multilingual cross-encoder that was trained on machine translations of MS MARCO. Its licence is Apache-2.0, but that
  data is for non-commercial research only.
all:
  model.encoder: cross-encoder/mmarco-mMiniLMv2-L12-H384-v1@1427fd652930e4ba29e8149678df786c240d8825
