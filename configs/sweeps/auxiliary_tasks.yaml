# Every subset of the auxiliary tasks, over five folds. Test with: --baseline auxiliary=none
name: auxiliary_tasks
project: angry
program: angry
method: grid
metric:
  name: val/hate/macro_f1
  goal: maximize
parameters:
  data.auxiliary:
    values: [[], [emotion], [target], [emotion, target]]
  data.fold:
    values: [0, 1, 2, 3, 4]
command:
  - ${env}
  - ${program}
  - fit
  - --config=angrybert
  - ${args}
