# Toxic comments: an LSTM. For Jigsaw, run "angry data show jigsaw".
seed_everything: 1
model:
  class_path: angry.models.LSTM
  init_args:
    normalizer: classic
    vectors: glove.6B.300d
    max_words: 200
data:
  corpora:
    toxicity: jigsaw
  batch_size: 32
trainer:
  max_epochs: 4
