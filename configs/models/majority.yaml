# Always the commonest label.
seed_everything: 1
model:
  class_path: angry.models.Majority
data:
  corpora:
    hate: davidson
  auxiliary: []
  folds: 5
  fold: 0
