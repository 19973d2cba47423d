# Every model that needs no transformer, on one Davidson fold. 20 to 30 minutes on two cores with 50-wide vectors.
name: word_baselines
project: angry
program: angry
method: grid
metric:
  name: val/hate/macro_f1
  goal: maximize
parameters:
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
      - models/spmtl
      - models/mtl_gated_encoder
command:
  - ${env}
  - ${program}
  - fit
  - ${args}
