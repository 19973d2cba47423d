# Liu, He, Chen and Gao 2019. For OLID, run "angry data show olid_target".
seed_everything: 1
model:
  class_path: angry.models.MTDNN
  init_args:
    encoder: google-bert/bert-base-uncased
data:
  corpora:
    hate: davidson
    emotion: semeval2018
    target: olid_target
  schedule: proportional
  batch_size: 32
  folds: 5
  fold: 0
trainer:
  max_epochs: 3
