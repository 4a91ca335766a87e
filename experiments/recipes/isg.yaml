extends: cross-encoder
small:
  model.readout: pool
  model.loops: false
