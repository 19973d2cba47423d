# AngryBERT on corpora that download by themselves, as do the encoder and the vectors.
seed_everything: 1
model:
  class_path: angry.models.AngryBERT
  init_args:
    encoder: google-bert/bert-base-uncased
    vectors: glove.6B.300d
    fusion: gate
    lr: 3.0e-5
data:
  corpora:
    hate: davidson
    emotion: goemotions
    target: mlma_target
  batch_size: 32
  folds: 5
  fold: 0
trainer:
  max_epochs: 3
