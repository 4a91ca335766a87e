listed: {family: transformer, reads: "words", parameters: 22.7 M / 22.7 M}
# No paper has this matcher. These are the usual settings for fine-tuning a transformer, and are not tuned.
all:
  data.parser: none
  optimizer.encoder_lr: 2.0e-5
  optimizer.weight_decay: 0.01
  trainer.gradient_clip_val: 1.0
  trainer.max_epochs: 3
