# The exact stylizer against the distilled one, with the settings of demo.yaml.
extends: distilled/comparison.yaml

data: {name: digits}
model: {name: convnet, width: 16}
training: {epochs: 8, batch_size: 32, learning_rate: 0.05, crop_padding: 2, flip: false}
style: {encoder: {architecture: vgg16}, depth: relu2_1, decoder: {steps: 500}}

tables:
  conflict:
    title: Top-1 accuracy (%) on the conflict split.
    split: conflict
    columns:
      exact: {experiment: exact}
      distilled: {experiment: distilled}
      difference: {experiment: distilled}
    rows:
      StyleCutMix: {method: stylecutmix, minus: &paired [null, null, {experiment: exact}]}
      STDA: {method: stda, minus: *paired}
