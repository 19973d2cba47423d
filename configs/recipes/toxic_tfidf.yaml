# Toxic comments: logistic regression. For Jigsaw, run "angry data show jigsaw".
seed_everything: 1
model:
  class_path: angry.models.TfidfLogistic
  init_args:
    normalizer: classic
    character_ngrams: 0
data:
  corpora:
    toxicity: jigsaw
