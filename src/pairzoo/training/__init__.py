"""The trainer that all matchers share: checks before a run, fitting, checkpoints, tracking and final scoring."""
