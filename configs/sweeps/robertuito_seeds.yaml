# The RoBERTuito recipe's ten seeds.
name: robertuito_seeds
project: angry
program: angry
method: grid
metric:
  name: val/hate/macro_f1
  goal: maximize
parameters:
  seed_everything:
    values: [0, 1, 7, 13, 42, 100, 123, 2024, 31337, 65535]
command:
  - ${env}
  - ${program}
  - fit
  - --config=recipes/robertuito_hateval
  - ${args}
