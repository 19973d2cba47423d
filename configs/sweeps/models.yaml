# Every model, with its own config's settings, over five folds. All get the same corpora, so that
# the same posts are left out of training, and each config says which auxiliary tasks it uses.
name: models
project: angry
program: angry
method: grid
metric:
  name: val/hate/macro_f1
  goal: maximize
parameters:
  data.fold:  # first, so that a sweep cut short has whole folds to compare
    values: [0, 1, 2, 3, 4]
  config:
    values:
      - models/majority
      - models/tfidf_logistic
      - models/tfidf_svm
      - models/cnn
      - models/lstm
      - models/lstm_cnn
      - models/hybrid_cnn
      - models/cnn_gru
      - models/deephate
      - models/bert
      - models/spmtl
      - models/mtdnn
      - models/mtl_gated_encoder
      - angrybert
  data.corpora:
    value: {hate: davidson, emotion: semeval2018, target: olid_target}
command:
  - ${env}
  - ${program}
  - fit
  - ${args}
