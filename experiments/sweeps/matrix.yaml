name: matrix
description: "Every matcher on every benchmark, with three seeds."
project: pairzoo
program: pairzoo
command: ["${env}", "${program}", train, "${args}"]
method: grid
metric: {name: dev/main, goal: maximize}
parameters:
  model.name:
    values: [isg, cross-encoder, isg-gcn, mpwim, mpwim-seq, pwim, treelstm,
             infersent, sse, decatt, esim, esim-tree, esim-seq-tree, re2, overlap,
             aligned-arcs, bi-encoder, bimpm, diin, mwan, cafe, csran, him, dgem,
             wd-match, sembert, syntax-bert]
  data.name: {values: [sick, wikiqa, trecqa, pit2015, sts2014, twitter, scitail, quora, paws, snli]}
  seed: {values: [0, 1, 2]}
