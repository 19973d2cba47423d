# XLM-R on HatEval Spanish, alone and jointly, over three seeds. Test with: --baseline auxiliary=none
name: xlmr_hateval
project: angry
program: angry
method: grid
metric:
  name: val/hate/macro_f1
  goal: maximize
parameters:
  seed_everything:
    values: [1, 2, 3]
  data.auxiliary:
    values: [[], [target, aggression, emotion]]
command:
  - ${env}
  - ${program}
  - fit
  - --config=recipes/xlmr_hateval
  - ${args}
