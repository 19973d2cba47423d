# The davidson config on all of a machine's GPUs. batch_size counts per device, so each step here
# takes 16 posts times the number of GPUs. For several nodes, see docs/many-gpus.md.
seed_everything: 1
model:
  class_path: angry.models.AngryBERT
  init_args:
    encoder: google-bert/bert-base-uncased
    vectors: glove.6B.300d
data:
  corpora:
    hate: davidson
    emotion: goemotions
    target: mlma_target
  batch_size: 16
  folds: 5
  fold: 0
trainer:
  max_epochs: 3
  devices: auto
