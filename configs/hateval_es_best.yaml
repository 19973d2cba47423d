# XLM-R on HatEval Spanish alone, for an ensemble with an SVM, chosen on validation: see docs/results.md.
# For HatEval, run "angry data show hateval_es".
seed_everything: 1
model:
  class_path: angry.models.BERT
  init_args:
    encoder: FacebookAI/xlm-roberta-base
    normalizer: {name: tweet, language: es}
    lr: 2.0e-5
    weight_averaging: 0.99
data:
  corpora:  # the others are not trained on, but copies of their held-out posts stay out of training
    hate: hateval_es
    target: hateval_es_target
    aggression: hateval_es_aggression
    emotion: semeval2018_es
  auxiliary: []
  batch_size: 16
trainer:
  max_epochs: 3
