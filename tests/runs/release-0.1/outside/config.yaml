seed: 0
model:
  name: outside
data:
  name: run:../classification.csv#1ff69113
  columns: null
  task: null
  positive: null
  weight_classes: false
  sheet: null
  encoding: null
  labels: ''
  max_dropped: 0.1
  legacy_reading: false
  sample_negatives: 0
  negative_sampling: random
  batch_size: 32
  max_words: 100
  limit: null
  parser: en_core_web_lg
  parses: null
  arcs: auto
  random_syntax: false
  num_workers: 0
  ranking_negatives: 0
  extra_train: null
  holdout: null
  folds: null
  fold: 0
wandb:
  upload_text: false
