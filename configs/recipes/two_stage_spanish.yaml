# BETO says whether a post is hateful, and only then which of seven groups it attacks.
# The split follows HateCheck's templates. A random one puts near copies of test posts into
# training: to see what that is worth, add --data.corpora.hate.group=false.
seed_everything: 1
model:
  class_path: angry.models.BERT
  init_args:
    encoder: dccuchile/bert-base-spanish-wwm-cased
    normalizer: {name: tweet, language: es}
    only_if:
      target: hate.hateful
data:
  corpora:
    hate: hatecheck_es
    target: hatecheck_es_target
  batch_size: 16
trainer:
  max_epochs: 4
