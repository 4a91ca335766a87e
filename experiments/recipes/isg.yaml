extends: cross-encoder
listed: {family: transformer and syntax, reads: "words, tags, arcs", parameters: 110.0 M / 22.9 M}
small:
  model.readout: pool
  model.loops: false
  model.graph_layers: 3
  model.graph_width: 32
  model.graph_lr: 5.0e-3
