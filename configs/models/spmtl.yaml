# Liu, Qiu and Huang 2016. For OLID, run "angry data show olid_target".
seed_everything: 1
model:
  class_path: angry.models.SPMTL
  init_args:
    vectors: glove.6B.300d
data:
  corpora:
    hate: davidson
    emotion: semeval2018
    target: olid_target
  batch_size: 64
  folds: 5
  fold: 0
trainer:
  max_epochs: 4
