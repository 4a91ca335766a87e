name: isg-attributes
description: "ISG's table 3: tags against entity types. Add --data.parses for its semantic dependencies."
project: pairzoo
program: pairzoo
command: ["${env}", "${program}", train, "${args}"]
method: grid
parameters:
  model.name: {value: isg}
  data.name: {value: scitail}
  model.word_attribute: {values: [tags, entities]}
  seed: {values: [0, 1, 2]}
