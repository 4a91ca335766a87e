name: isg-paper
description: "The ISG paper's search space."
project: pairzoo
program: pairzoo
command: ["${env}", "${program}", train, "${args}"]
method: random
run_cap: 30
metric: {name: dev/main, goal: maximize}
parameters:
  model.name: {value: isg}
  data.name: {value: scitail}
  optimizer.encoder_lr: {distribution: log_uniform_values, min: 1.0e-5, max: 5.0e-5}
  data.batch_size: {values: [8, 16, 32]}
  model.graph_layers: {values: [1, 2, 3]}
  model.gamma: {distribution: uniform, min: 0.0, max: 0.3}
  model.lambda_a: {distribution: uniform, min: 4.0e-3, max: 1.0e-2}
