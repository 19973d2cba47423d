# A random search. Choose with: angry compare DIR --split val
name: search
project: angry
program: angry
method: random
run_cap: 20
metric:
  name: val/hate/macro_f1
  goal: maximize
parameters:
  model.lr:
    distribution: log_uniform_values
    min: 1.0e-5
    max: 1.0e-4
  model.head_lr:
    distribution: log_uniform_values
    min: 1.0e-4
    max: 3.0e-3
  model.dropout:
    values: [0.1, 0.2, 0.4]
  data.auxiliary_share:
    values: [0.125, 0.25, 0.5, 1.0]
command:
  - ${env}
  - ${program}
  - fit
  - --config=angrybert
  - ${args}
