# Park and Fung 2017.
seed_everything: 1
model:
  class_path: angry.models.HybridCNN
  init_args:
    vectors: glove.6B.300d
data:
  corpora:
    hate: davidson
  auxiliary: []
  batch_size: 64
  folds: 5
  fold: 0
trainer:
  max_epochs: 4
