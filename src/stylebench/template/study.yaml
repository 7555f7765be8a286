# A first study of your images, sized for a laptop. It found
# $about.
# With a GPU, raise data.size, the model and the epochs: augmentation pays in long trainings.
# `stylebench data FOLDER` shows how the images are read, and stylebench's docs/settings.md
# describes every key.
name: $name # the answer will be results/<name>/report.html
seeds: [0, 1, 2] # more seeds give narrower intervals

data:
  folder: $folder$reading
  size: $size # each image becomes a square of this side
  fit: stretch # all of it; or pad, or crop to its centre

model:
  name: quicknet # or resnet50, wrn28-10, timm/<name>
  width: $width

training:
  epochs: $epochs
  batch_size: $batch_size
  learning_rate: 0.05
  crop_padding: $padding
  flip: true # false where a mirror changes the class, as with digits and letters

style:
  encoder:
    architecture: vgg16 # downloaded once
  depth: relu2_1
  decoder:
    steps: 1000
    batch_size: $decoder_batch
  bank:
    size: $bank # training images that lend their styles to stda and to fusion inference

# A method is a name and its parts, which combine.
methods:
  baseline: {}
  mixup:
    mixup: {alpha: 1.0}
  cutmix:
    cutmix: {p: 0.5}
  # These need the decoder.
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
  # Yours is one Python file; see docs/your-method.md.
  # mine:
  #   mine.py: {p: 0.5}

fgsm:
  epsilons: [1/255, 2/255, 4/255]

pgd:
  epsilons: [4/255]
  images: 1000 # at most this many test images

fusion:
  rounds: [1, 3, 5]
