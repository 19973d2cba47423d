# RoBERTuito on HatEval Spanish, task A, with the official splits. For its ten seeds, see
# sweeps/robertuito_seeds. For HatEval, run "angry data show hateval_es".
seed_everything: 1
model:
  class_path: angry.models.BERT
  init_args:
    encoder: pysentimiento/robertuito-base-uncased
    max_tokens: 128
    lr: 2.0e-5
    weight_decay: 0.01
    warmup: 0.1
    decay: linear
    decisions: argmax
data:
  corpora:
    hate: hateval_es
  batch_size: 16
trainer:
  max_epochs: 5
patience: null
