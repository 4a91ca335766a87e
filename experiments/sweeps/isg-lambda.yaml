name: isg-lambda
description: "ISG's accuracy against the weight of its affinity regulariser."
project: pairzoo
program: pairzoo
command: ["${env}", "${program}", train, "${args}"]
method: grid
parameters:
  model.name: {value: isg}
  data.name: {value: scitail}
  model.lambda_a: {values: [0.0, 2.0e-3, 4.0e-3, 6.0e-3, 8.0e-3, 1.0e-2]}
  seed: {values: [0, 1, 2]}
