# The demo: painted digits, where colour and texture are a short cut to the label.
# It downloads nothing but the encoder. docs/reference/settings.md describes every key.
seeds: [0, 1, 2] # more seeds give narrower intervals

data:
  name: digits # for your own images, `folder: PATH` in place of this

model:
  name: convnet
  width: 16

training:
  epochs: 8
  batch_size: 32
  learning_rate: 0.05
  crop_padding: 2
  flip: false # a mirrored digit is no digit

style:
  encoder:
    architecture: vgg16
  depth: relu2_1
  decoder:
    steps: 500
  bank:
    size: 100

# A method is a name and its parts, which combine.
methods:
  baseline: {}
  mixup:
    mixup: {alpha: 1.0}
  cutout:
    cutout: {size: 16}
  cutmix:
    cutmix: {p: 0.5}
  stylemix:
    stylemix: {p: 0.2, r: 0.7}
  stylecutmix:
    stylecutmix: {p: 0.5, r: 0.7}
  stylecutmix_auto:
    stylecutmix_auto: {p: 0.5, r: 0.7, delta: 1.0} # the paper's delta for ten classes
  stda:
    stda: {p: 0.3}
  # These three change the style of the classifier's own features, and need no decoder.
  mixstyle:
    mixstyle: {p: 0.5}
  dsu:
    dsu: {p: 0.5}
  efdmix:
    efdmix: {p: 0.5}
  # Yours is one Python file; see docs/how-to/extend.md.
  # mine:
  #   mine.py: {p: 0.5}

pgd:
  epsilons: [4/255]

fgsm:
  epsilons: [1/255, 2/255, 4/255, 8/255]

fusion:
  rounds: [1, 3, 5]
