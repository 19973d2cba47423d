# Toxic comments: one convolution. For Jigsaw, run "angry data show jigsaw".
seed_everything: 1
model:
  class_path: angry.models.CNN
  init_args:
    normalizer: classic
    vectors: glove.6B.300d
    max_words: 200
    windows: [5]
    filters: 128
    head_units: 50
data:
  corpora:
    toxicity: jigsaw
  batch_size: 32
trainer:
  max_epochs: 4
