# Every way to join the shared and private branches, over five folds. Test with: --baseline gate
name: fusion
project: angry
program: angry
method: grid
metric:
  name: val/hate/macro_f1
  goal: maximize
parameters:
  data.fold:  # first, so that a sweep cut short has whole folds to compare
    values: [0, 1, 2, 3, 4]
  model.fusion:
    values: [gate, concat, shared, private, sum]
command:
  - ${env}
  - ${program}
  - fit
  - --config=angrybert
  - ${args}
