# The two-stage Spanish classifier, split by template and split at random. The second leaks, on purpose.
name: spanish_leak
project: angry
program: angry
method: grid
metric:
  name: val/hate/macro_f1
  goal: maximize
parameters:
  data.corpora.hate.group:
    values: [true, false]
command:
  - ${env}
  - ${program}
  - fit
  - --config=recipes/two_stage_spanish
  - ${args}
