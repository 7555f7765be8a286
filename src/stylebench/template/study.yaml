# A first study of your images, sized for $machine. It found
# $about.
# Augmentation pays in long trainings, so raise the epochs and data.size as far as you can afford.
# `stylebench data FOLDER` shows how the images are read, and stylebench's
# docs/reference/settings.md describes every key.
name: $name # the answer will be results/<name>/report.html
seeds: [0, 1, 2] # more seeds give narrower intervals

data:
  folder: $folder$reading
  size: $size # each image becomes a square of this side
  fit: stretch # all of it; or pad, or crop to its centre

model:
  name: $network # fine-tuned; without the tag after the dot, trained from scratch

training:
  epochs: $epochs
  batch_size: $batch_size
  optimiser: adamw
  learning_rate: 1e-3
  weight_decay: 0.05
  label_smoothing: 0.1
  least_area: 0.5 # of the image, in a random resized crop
  flip: true # false where a mirror changes the class, as with digits and letters

style:
  $stylizer
  bank:
    size: $bank # training images that lend their styles to stda and to fusion inference

# A method is a name and its parts, which combine. A list, as in `p: [0.1, 0.5]`, is a grid from
# which validation images choose.
methods:
  baseline: {}
  mixup:
    mixup: {alpha: 1.0}
  cutmix:
    cutmix: {p: 0.5}
  trivialaugment:
    trivialaugment: {}
  # These need the stylizer.
  stylemix:
    stylemix: {p: 0.2, r: 0.7}
  stylecutmix_auto:
    stylecutmix_auto: {p: 0.5, r: 0.7, delta: $delta}
  stda:
    stda: {p: 0.3}
  # These change the style of the classifier's own features, and need none.
  mixstyle:
    mixstyle: {p: 0.5}
  dsu:
    dsu: {p: 0.5}
  efdmix:
    efdmix: {p: 0.5}
  # Yours is one Python file; see docs/how-to/extend.md.
  # mine:
  #   mine.py: {p: 0.5}

# Any of fgsm, pgd, styled_unseen, fusion and corruptions; by default all but the last.
# evaluate: [corruptions]

fgsm:
  epsilons: [1/255, 2/255, 4/255]

pgd:
  epsilons: [4/255]
  images: $attacked # at most this many test images

fusion:
  rounds: [1, 3, 5]
