# Devlin, Chang, Lee and Toutanova 2019.
seed_everything: 1
model:
  class_path: angry.models.BERT
  init_args:
    encoder: google-bert/bert-base-uncased
data:
  corpora:
    hate: davidson
  auxiliary: []
  batch_size: 32
  folds: 5
  fold: 0
trainer:
  max_epochs: 3
