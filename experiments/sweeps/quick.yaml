name: quick
description: "A first sweep, of about a minute: the rate of ISG's graph, on the synthetic probe set."
project: pairzoo
program: pairzoo
command: ["${env}", "${program}", train, "${args}"]
method: grid
metric: {name: dev/main, goal: maximize}
parameters:
  model.name: {value: isg}
  data.name: {value: probe}
  model.encoder: {value: spacy}
  model.graph_lr: {values: [1.0e-3, 5.0e-3]}
  seed: {values: [0, 1]}
