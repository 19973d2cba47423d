# Five-fold cross-validation.
name: folds
project: angry
program: angry
method: grid
metric:
  name: val/hate/macro_f1
  goal: maximize
parameters:
  data.fold:
    values: [0, 1, 2, 3, 4]
command:
  - ${env}
  - ${program}
  - fit
  - --config=angrybert
  - ${args}
