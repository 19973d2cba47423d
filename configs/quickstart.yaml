# A minute on two cores. The sample is model-written and model-labelled, so its
# scores show only that the pipeline works.
seed_everything: 1
model:
  class_path: angry.models.AngryBERT
  init_args:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    vectors: encoder
    lr: 1.0e-4
    head_lr: 2.0e-3
    task_weights: {emotion: 3}
data:
  corpora:
    hate: sample_hate
    emotion: sample_emotion
    target: sample_target
  batch_size: 16
trainer:
  max_epochs: 6
