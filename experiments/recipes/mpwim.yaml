# The authors sum the loss over a batch of 16 and we average it, so their gradient clip of 50 and their
# weight decay of 1e-5 are divided by 16.
all:
  data.batch_size: 16
  optimizer.name: rmsprop
  optimizer.lr: 5.0e-4
  optimizer.weight_decay: 6.25e-7
  trainer.gradient_clip_val: 3.125
paper:
  optimizer.schedule: plateau
  trainer.max_epochs: 15
  trainer.patience: 5
small:
  trainer.max_epochs: 8
