extends: cross-encoder
listed: {family: transformer and syntax, reads: "words, roles from arcs", parameters: 111.3 M / 23.2 M}
paper:  # the authors' settings for SNLI, where the new layers learn as slowly as BERT
  optimizer.lr: 2.0e-5
  optimizer.encoder_lr: 2.0e-5
  trainer.max_epochs: 2

on_data:
  paws: {small: {optimizer.lr: 1.0e-4, data.batch_size: 16}}  # with the cross-encoder's settings it stays near chance
