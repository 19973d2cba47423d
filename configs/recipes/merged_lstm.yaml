# Four corpora merged into abusive or not, and a small LSTM. Two of them need a manual
# download: run "angry data show twitter_av" and "angry data show jigsaw".
seed_everything: 1
model:
  class_path: angry.models.LSTM
  init_args:
    vectors: glove.twitter.27B.200d
    normalizer: plain
    train_vectors: false
    vocabulary_size: 10000
    max_words: 15
    units: 10
    head_units: 0
    class_weights: balanced
data:
  corpora:
    abuse:
      - corpus: davidson
        labels: {hate: abusive, offensive: abusive, neither: not_abusive}
      - corpus: stormfront
        labels: {hate: abusive, not_hate: not_abusive}
      - corpus: twitter_av
        labels: {hate: abusive, not_hate: not_abusive}
      - corpus: jigsaw
        labels:
          toxic: abusive
          severe_toxic: abusive
          obscene: abusive
          threat: abusive
          insult: abusive
          identity_hate: abusive
        otherwise: not_abusive
  batch_size: 128
trainer:
  max_epochs: 10
