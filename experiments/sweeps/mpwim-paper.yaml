name: mpwim-paper
description: "The choices that the mPWIM paper compares. It states no ranges, so the rates lie round its code's."
project: pairzoo
program: pairzoo
command: ["${env}", "${program}", train, "${args}"]
method: grid
metric: {name: dev/main, goal: maximize}
parameters:
  model.name: {value: mpwim}
  data.name: {value: sick}
  model.lstm_layers: {values: [1, 3]}
  model.residual: {values: [true, false]}
  model.use_tree: {values: [true, false]}
  optimizer.lr: {values: [1.0e-4, 5.0e-4, 1.0e-3]}
