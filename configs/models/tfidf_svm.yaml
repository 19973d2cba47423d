# A linear SVM over words and characters.
seed_everything: 1
model:
  class_path: angry.models.TfidfSVM
data:
  corpora:
    hate: davidson
  auxiliary: []
  folds: 5
  fold: 0
