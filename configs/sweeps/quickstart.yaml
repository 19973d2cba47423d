# A small ablation on the sample. Its scores show only that the pipeline works.
name: quickstart
project: angry
program: angry
method: grid
metric:
  name: val/hate/macro_f1
  goal: maximize
parameters:
  data.auxiliary:
    values: [[], [emotion, target]]
  seed_everything:
    values: [1, 2, 3]
command:
  - ${env}
  - ${program}
  - fit
  - --config=quickstart
  - ${args}
