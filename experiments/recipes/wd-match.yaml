extends: cross-encoder
listed: {family: transformer, reads: "words", parameters: 109.2 M / 22.7 M}

# The authors' weights of the loss, which they set for RE2. The defaults are those for SciTail.
on_data:
  quora: {all: {model.weight: 2.0e-4, model.ramp_steps: 2560, model.critic_limit: 10}}
  snli: {all: {model.weight: 1.0e-4, model.ramp_steps: null}}
