# A reduced study on real CIFAR-100, sized for about an hour on 2 CPU cores: a fifth of the
# training images, the whole test set, a small network and a short schedule.
seeds: [0, 1, 2]

data:
  name: cifar100
  train_per_class: 100

model:
  name: convnet
  width: 24

training:
  epochs: 12
  batch_size: 64
  learning_rate: 0.1

style:
  encoder:
    architecture: vgg16
  depth: relu2_1
  decoder:
    steps: 2000
  bank:
    size: 100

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
    stylecutmix_auto: {p: 0.5, r: 0.7, delta: 3.0}
  stda:
    stda: {p: 0.3}
  stda_cutmix:
    stda: {p: 0.3}
    cutmix: {p: 0.5}

fgsm:
  epsilons: [1/255, 2/255, 4/255]

pgd:
  images: 1000

fusion:
  rounds: [1, 3, 10]
  precision: float32
  methods: [baseline, stylecutmix_auto, stda, stda_cutmix]
