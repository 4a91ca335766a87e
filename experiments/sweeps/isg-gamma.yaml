name: isg-gamma
description: "ISG's figure 4b: accuracy against the threshold that thins its graph."
project: pairzoo
program: pairzoo
command: ["${env}", "${program}", train, "${args}"]
method: grid
parameters:
  model.name: {value: isg}
  data.name: {value: scitail}
  model.gamma: {values: [0.0, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9]}
  seed: {values: [0, 1, 2]}
