# Every subset of the auxiliary tasks, over five folds. Test with: --baseline auxiliary=none
name: auxiliary_tasks
project: angry
program: angry
method: grid
metric:
  name: val/hate/macro_f1
  goal: maximize
parameters:
  data.fold:  # first, so that a sweep cut short has whole folds to compare
    values: [0, 1, 2, 3, 4]
  data.auxiliary:
    values: [[], [emotion], [target], [emotion, target]]
command:
  - ${env}
  - ${program}
  - fit
  - --config=angrybert
  - ${args}
