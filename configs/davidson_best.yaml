# AngryBERT with BERT-base, with settings chosen on Davidson's validation posts. Everything downloads by itself.
seed_everything: 1
model:
  class_path: angry.models.AngryBERT
  init_args:
    encoder: google-bert/bert-base-uncased
    vectors: glove.6B.300d
    train_vectors: true
    lr: 3.0e-5
    weight_averaging: 0.99
data:
  corpora:
    hate: {corpus: davidson, soft_labels: true}
  batch_size: 32
  folds: 5
  fold: 0
trainer:
  max_epochs: 2
