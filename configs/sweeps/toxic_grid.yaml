# The toxic-comment recipe's grid for its neural models. Choose with: --split val --metric mean_auc
name: toxic_grid
project: angry
program: angry
method: grid
metric:
  name: val/toxicity/mean_auc
  goal: maximize
parameters:
  config:
    values: [recipes/toxic_lstm, recipes/toxic_cnn, recipes/toxic_lstm_cnn]
  model.lr:
    values: [1.0e-3, 3.0e-3]
  model.dropout:
    values: [0.2, 0.5]
command:
  - ${env}
  - ${program}
  - fit
  - ${args}
