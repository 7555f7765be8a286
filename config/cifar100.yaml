# All of CIFAR-100 with the distilled stylizer, sized for under 2.5 hours on two CPU cores. It is
# a reduced study: the network and the schedule are far smaller than the papers'.
seeds: [0, 1, 2]

data:
  name: cifar100

model:
  name: quicknet
  width: 32

training:
  epochs: 23
  batch_size: 128
  learning_rate: 0.2
  warmup: 0.2

style:
  encoder:
    architecture: vgg16
  depth: relu2_1
  decoder:
    steps: 2000
  stylizer: distilled

methods:
  baseline: {}
  mixup:
    mixup: {alpha: 1.0}
  cutmix:
    cutmix: {p: 0.5}
  stylemix:
    stylemix: {p: 0.2, r: 0.7}
  stylecutmix_auto:
    stylecutmix_auto: {p: 0.5, r: 0.7, delta: 3.0}
  stda:
    stda: {p: 0.3}

fgsm:
  epsilons: [1/255, 4/255]

pgd:
  images: 1000

fusion:
  rounds: [1, 3, 10]
  methods: [baseline, stylecutmix_auto, stda]
