# The tasks of the AngryBERT paper that have text to be had. OLID needs a manual
# download: run "angry data show olid_target".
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
    emotion: semeval2018
    target: olid_target
  batch_size: 32
  folds: 5
  fold: 0
trainer:
  max_epochs: 3
