name: isg-ablations
description: "ISG's table 2. With all three signals off, it is the majority baseline."
project: pairzoo
program: pairzoo
command: ["${env}", "${program}", train, "${args}"]
method: grid
parameters:
  model.name: {value: isg}
  data.name: {value: scitail}
  model.use_semantics: {values: [true, false]}
  model.use_tags: {values: [true, false]}
  model.use_relations: {values: [true, false]}
  seed: {values: [0, 1, 2]}
