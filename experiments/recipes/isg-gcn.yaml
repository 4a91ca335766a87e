extends: cross-encoder
