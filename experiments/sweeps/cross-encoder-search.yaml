name: cross-encoder-search
description: "A small search for ISG's control, with the same inputs and budget as the other searches."
project: pairzoo
program: pairzoo
command: ["${env}", "${program}", train, "${args}"]
method: random
run_cap: 8
metric: {name: dev/main, goal: maximize}
parameters:
  model.name: {value: cross-encoder}
  model.encoder: {value: sentence-transformers/all-MiniLM-L6-v2}
  data.name: {value: sick}
  data.batch_size: {values: [16, 32]}
  optimizer.lr: {distribution: log_uniform_values, min: 3.0e-4, max: 3.0e-3}
  optimizer.encoder_lr: {distribution: log_uniform_values, min: 1.0e-5, max: 2.0e-4}
