name: headline
description: "The README's table: both matchers and ISG's control, cheapest benchmark first. Add --seed for more."
project: pairzoo
program: pairzoo
command: ["${env}", "${program}", train, "${args}"]
method: grid
metric: {name: dev/main, goal: maximize}
parameters:
  data.name: {values: [sick, pit2015, wikiqa, sts2014, scitail, quora, twitter, paws, snli, trecqa]}
  model.name: {values: [mpwim, isg, cross-encoder]}
  seed: {value: 0}
