# Every subset of the AngryBERT paper's three auxiliary tasks, over five folds. Test with: --baseline auxiliary=none
name: paper_tasks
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
    values:
      - []
      - [emotion]
      - [target]
      - [group]
      - [emotion, target, group]
      - [emotion, target]
      - [emotion, group]
      - [target, group]
  data.corpora:  # MLMA stands in for HateLingo, whose text cannot be had
    value: {hate: davidson, emotion: semeval2018, target: olid_target, group: mlma_target}
command:
  - ${env}
  - ${program}
  - fit
  - --config=angrybert
  - ${args}
