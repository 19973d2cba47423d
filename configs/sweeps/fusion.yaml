# Every way to join the shared and private branches, over five folds. Test with: --baseline gate
name: fusion
project: angry
program: angry
method: grid
metric:
  name: val/hate/macro_f1
  goal: maximize
parameters:
  model.fusion:
    values: [gate, concat, sum, shared, private]
  data.fold:
    values: [0, 1, 2, 3, 4]
command:
  - ${env}
  - ${program}
  - fit
  - --config=angrybert
  - ${args}
