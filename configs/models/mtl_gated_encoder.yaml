# Rajamanickam, Mishra, Yannakoudakis and Shutova 2020.
seed_everything: 1
model:
  class_path: angry.models.MTLGatedEncoder
  init_args:
    vectors: glove.6B.300d
data:
  corpora:
    hate: davidson
    emotion: semeval2018
  auxiliary: [emotion]
  batch_size: 64
  folds: 5
  fold: 0
trainer:
  max_epochs: 4
