# Cao, Lee and Hoang 2020. To add Paragram, download it and put its file in the list.
seed_everything: 1
model:
  class_path: angry.models.DeepHate
  init_args:
    vectors: [glove.6B.300d, fasttext-wiki-news-subwords-300]
data:
  corpora:
    hate: davidson
  auxiliary: []
  batch_size: 64
  folds: 5
  fold: 0
trainer:
  max_epochs: 4
