# XLM-R on HatEval Spanish, with its target and aggression labels and Spanish emotion. For three seeds,
# alone and jointly, see sweeps/xlmr_hateval. For HatEval, run "angry data show hateval_es".
seed_everything: 1
model:
  class_path: angry.models.BERT
  init_args:
    encoder: FacebookAI/xlm-roberta-base
    normalizer: {name: tweet, language: es}
    lr: 3.0e-5
data:
  corpora:
    hate: hateval_es
    target: hateval_es_target
    aggression: hateval_es_aggression
    emotion: semeval2018_es
  batch_size: 32
trainer:
  max_epochs: 4
