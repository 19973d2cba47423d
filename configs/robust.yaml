# A detector to use: hate or not, from Dynahate's adversarial posts. Everything downloads by itself.
seed_everything: 1
model:
  class_path: angry.models.AngryBERT
  init_args:
    encoder: FacebookAI/roberta-base
    vectors: encoder
    frozen_layers: 6
    lr: 6.0e-5
data:
  corpora:
    hate: dynahate
  batch_size: 32
trainer:
  max_epochs: 2
