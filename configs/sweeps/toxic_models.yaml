# The four toxic-comment models. Compare with: --metric mean_auc
name: toxic_models
project: angry
program: angry
method: grid
metric:
  name: val/toxicity/mean_auc
  goal: maximize
parameters:
  config:
    values: [recipes/toxic_tfidf, recipes/toxic_lstm, recipes/toxic_cnn, recipes/toxic_lstm_cnn]
command:
  - ${env}
  - ${program}
  - fit
  - ${args}
